apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-cache
  namespace: {{ .Release.Namespace }}
  labels:
    app.kubernetes.io/name: shop
    app.kubernetes.io/instance: {{ .Release.Name }}
data:
  colour: green
