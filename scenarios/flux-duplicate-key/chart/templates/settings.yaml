apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
  namespace: {{ .Release.Namespace }}
  labels:
{{- if not .Values.fixed }}
    app.kubernetes.io/name: store
    app.kubernetes.io/instance: {{ .Release.Name }}
    app.kubernetes.io/name: shop
{{- else }}
    app.kubernetes.io/instance: {{ .Release.Name }}
    app.kubernetes.io/name: shop
{{- end }}
data:
  colour: green
