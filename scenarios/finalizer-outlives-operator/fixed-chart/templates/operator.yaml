apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ .Release.Name }}-operator
  namespace: {{ .Release.Namespace }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ .Release.Name }}-operator
  namespace: {{ .Release.Namespace }}
rules:
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, list, watch, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ .Release.Name }}-operator
  namespace: {{ .Release.Namespace }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ .Release.Name }}-operator
subjects:
  - kind: ServiceAccount
    name: {{ .Release.Name }}-operator
    namespace: {{ .Release.Namespace }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}-operator
  namespace: {{ .Release.Namespace }}
spec:
  selector:
    matchLabels:
      app.kubernetes.io/instance: {{ .Release.Name }}-operator
  template:
    metadata:
      labels:
        app.kubernetes.io/instance: {{ .Release.Name }}-operator
    spec:
      serviceAccountName: {{ .Release.Name }}-operator
      terminationGracePeriodSeconds: 1
      containers:
        - name: operator
          image: localhost/lifecycle-toolbox:1
          command: [bash, -c]
          args:
            - |
              trap exit TERM
              until kubectl wait configmap/{{ .Release.Name }}-bucket '--for=jsonpath={.metadata.deletionTimestamp}' --timeout=1h; do
                sleep 1
              done &
              wait
              sleep 1 & wait # emptying the bucket takes a while
              if kubectl auth can-i patch configmaps; then
                kubectl patch configmap {{ .Release.Name }}-bucket --type merge -p '{"metadata": {"finalizers": null}}'
              fi
              sleep infinity & wait
