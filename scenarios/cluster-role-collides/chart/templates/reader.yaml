apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
{{- if .Values.fixed }}
  name: {{ .Release.Namespace }}-{{ .Release.Name }}-reader
{{- else }}
  name: {{ .Release.Name }}-reader
{{- end }}
rules:
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get]
