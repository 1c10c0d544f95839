apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ .Release.Name }}-stocktaking
  namespace: {{ .Release.Namespace }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ .Release.Name }}-stocktaking
  namespace: {{ .Release.Namespace }}
rules:
  - apiGroups: [""]
    resources: [configmaps]
    {{- if .Values.fixed }}
    verbs: [get, list]
    {{- else }}
    verbs: [get]
    {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ .Release.Name }}-stocktaking
  namespace: {{ .Release.Namespace }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ .Release.Name }}-stocktaking}
subjects:
  - {kind: ServiceAccount, name: {{ .Release.Name }}-stocktaking, namespace: {{ .Release.Namespace }}}
