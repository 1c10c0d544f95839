apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-key
  namespace: {{ .Release.Namespace }}
data:
  id: ""
