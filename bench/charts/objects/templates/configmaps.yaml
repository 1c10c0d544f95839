{{- range $i := until (int .Values.count) }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $.Release.Name }}-{{ $i }}
  namespace: {{ $.Release.Namespace }}
{{- if $.Values.stay }}
  annotations: {helm.sh/resource-policy: stay}
{{- end }}
data:
  index: {{ $i | quote }}
{{- end }}
