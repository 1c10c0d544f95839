apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
  namespace: {{ .Release.Namespace }}
  annotations:
    example.com/team: checkout
{{- if not .Values.fixed }}
    helm.sh/resource-policy: delete
{{- end }}
data:
  colour: green
