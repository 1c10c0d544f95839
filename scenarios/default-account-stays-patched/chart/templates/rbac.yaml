apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ .Release.Name }}-account
  namespace: {{ .Release.Namespace }}
  annotations:
    {{- if .Values.fixed }}
    helm.sh/hook: post-install,post-delete
    helm.sh/hook-weight: "-1"
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
    {{- else }}
    helm.sh/hook: post-install
    helm.sh/hook-weight: "-1"
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
    {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ .Release.Name }}-account
  namespace: {{ .Release.Namespace }}
  annotations:
    {{- if .Values.fixed }}
    helm.sh/hook: post-install,post-delete
    helm.sh/hook-weight: "-1"
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
    {{- else }}
    helm.sh/hook: post-install
    helm.sh/hook-weight: "-1"
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
    {{- end }}
rules:
  - apiGroups: [""]
    resources: [serviceaccounts]
    verbs: [get, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ .Release.Name }}-account
  namespace: {{ .Release.Namespace }}
  annotations:
    {{- if .Values.fixed }}
    helm.sh/hook: post-install,post-delete
    helm.sh/hook-weight: "-1"
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
    {{- else }}
    helm.sh/hook: post-install
    helm.sh/hook-weight: "-1"
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
    {{- end }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ .Release.Name }}-account}
subjects:
  - {kind: ServiceAccount, name: {{ .Release.Name }}-account, namespace: {{ .Release.Namespace }}}
