apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ .Release.Name }}
  namespace: {{ .Release.Namespace }}
{{- if not .Values.fixed }}
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
{{- end }}
