apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-prices
  namespace: {{ .Release.Namespace }}
data:
  tea: "3"
