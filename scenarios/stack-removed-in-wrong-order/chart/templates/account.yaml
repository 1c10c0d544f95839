{{- if .Values.fixed }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ .Release.Name }}-jobs
  namespace: {{ .Release.Namespace }}
{{- end }}
