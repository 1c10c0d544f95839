{{- range .Values.kinds }}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: {{ lower . }}s.bench.example.com
  annotations:
    helm.sh/resource-policy: keep
spec:
  group: bench.example.com
  scope: Namespaced
  names: {kind: {{ . }}, plural: {{ lower . }}s}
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
              required: [size]
              properties:
                size: {type: integer, minimum: 1}
{{- end }}
