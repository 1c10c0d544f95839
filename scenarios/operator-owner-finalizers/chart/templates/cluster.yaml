apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-cluster
  namespace: {{ .Release.Namespace }}
data:
  port: "8080"
