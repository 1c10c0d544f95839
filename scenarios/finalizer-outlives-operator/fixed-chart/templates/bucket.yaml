apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-bucket
  namespace: {{ .Release.Namespace }}
  finalizers: [example.com/empty-bucket]
data:
  colour: green
