apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-lock
  namespace: {{ .Release.Namespace }}
data:
  colour: green
