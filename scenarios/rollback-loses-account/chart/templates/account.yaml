apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ .Release.Name }}-migrate
  namespace: {{ .Release.Namespace }}
  annotations:
    {{- if .Values.fixed }}
    helm.sh/hook: pre-upgrade,pre-rollback
    {{- else }}
    helm.sh/hook: pre-upgrade
    {{- end }}
    helm.sh/hook-weight: "-1"
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
