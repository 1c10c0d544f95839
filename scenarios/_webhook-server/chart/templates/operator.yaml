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
  - apiGroups: [example.com]
    resources: [widgets]
    verbs: [get, list, patch]
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, create{{ if .Values.fixed }}, delete{{ end }}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ .Release.Name }}-operator
  namespace: {{ .Release.Namespace }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ .Release.Name }}-operator}
subjects:
  - {kind: ServiceAccount, name: {{ .Release.Name }}-operator, namespace: {{ .Release.Namespace }}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ .Release.Name }}-prices
rules:
  - apiGroups: [prices.example.com]
    resources: [currency]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ .Release.Name }}-prices
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ .Release.Name }}-prices}
subjects:
  - {kind: ServiceAccount, name: {{ .Release.Name }}-operator, namespace: {{ .Release.Namespace }}}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}-operator
  namespace: {{ .Release.Namespace }}
spec:
  selector:
    matchLabels: {app: {{ .Release.Name }}-operator}
  template:
    metadata:
      labels: {app: {{ .Release.Name }}-operator}
    spec:
      serviceAccountName: {{ .Release.Name }}-operator
      volumes:
        - name: certs
          secret: {secretName: {{ .Release.Name }}-serving}
      containers:
        - name: server
          image: localhost/lifecycle-webhook-server:1
          ports: [{name: https, containerPort: 9443}]
          readinessProbe: {tcpSocket: {port: https}, periodSeconds: 1}
          volumeMounts: [{name: certs, mountPath: /certs}]
        - name: controller
          image: localhost/lifecycle-toolbox:1
          command:
            - bash
            - -c
            - |
              trap 'exit 0' TERM
              columns=:.metadata.name,:.spec.colour,:.metadata.deletionTimestamp
              while sleep 0.5; do
                kubectl get widgets.v1.example.com --no-headers -o custom-columns=$columns | while read -r name colour deleted; do
                  currency=$(kubectl get --raw /apis/prices.example.com/v1/currency) || continue
                  if [ "$deleted" = "<none>" ]; then
                    kubectl get configmap "$colour-$currency" >/dev/null 2>&1 || kubectl create configmap "$colour-$currency"
                  else
                    kubectl delete configmap "$colour-$currency" --ignore-not-found --wait=false
                    kubectl patch widgets.v1.example.com "$name" --type merge -p '{"metadata":{"finalizers":null}}'
                  fi
                done
              done
