{{- range $n := until (int .Values.crds) }}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: kind{{ $n }}s.{{ $.Release.Name }}.bench.example
spec:
  group: {{ $.Release.Name }}.bench.example
  names: {kind: Kind{{ $n }}, plural: kind{{ $n }}s}
  scope: Namespaced
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                {{- range $section := until 25 }}
                section{{ $section }}:
                  type: object
                  properties:
                    {{- range $field := until 20 }}
                    field{{ $field }}:
                      description: |-
                        Field {{ $field }} of section {{ $section }} has a description of the length that a generator takes
                        from the comment of a Go type. Most of the text of a real CRD is of this sort.
                      type: string
                    {{- end }}
                {{- end }}
{{- end }}
