apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-sign
  namespace: {{ .Release.Namespace }}
data:
  door: open
