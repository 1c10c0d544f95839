apiVersion: v1
kind: ServiceAccount
metadata:
{{- if .Values.global.fixed }}
  namespace: {{ .Release.Namespace }}
{{- end }}
  name: {{ .Release.Name }}-advisor
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ .Release.Name }}-advisor
  namespace: {{ .Release.Namespace }}
rules:
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ .Release.Name }}-advisor
  namespace: {{ .Release.Namespace }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ .Release.Name }}-advisor
subjects:
  - kind: ServiceAccount
    name: {{ .Release.Name }}-advisor
    namespace: {{ .Release.Namespace }}
