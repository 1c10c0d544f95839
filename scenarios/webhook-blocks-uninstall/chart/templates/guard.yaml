apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}-guard
  namespace: {{ .Release.Namespace }}
spec:
  selector:
    matchLabels: {app: {{ .Release.Name }}-guard}
  template:
    metadata:
      labels: {app: {{ .Release.Name }}-guard}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        # It need not answer, since no request matches while it runs.
        - name: guard
          image: localhost/lifecycle-toolbox:1
          command: [sleep, infinity]
---
apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}-guard
  namespace: {{ .Release.Namespace }}
spec:
  selector: {app: {{ .Release.Name }}-guard}
  ports: [{port: 443}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: {{ .Release.Name }}-guard
webhooks:
  - name: guard.shop.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Fail
    clientConfig:
      service:
        name: {{ .Release.Name }}-guard
        namespace: {{ .Release.Namespace }}
    namespaceSelector:
      matchLabels: {kubernetes.io/metadata.name: {{ .Release.Namespace }}}
{{- if .Values.fixed }}
    objectSelector:
      matchExpressions:
        - {key: app.kubernetes.io/managed-by, operator: NotIn, values: [Helm]}
{{- end }}
    rules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [DELETE]
        resources: [configmaps]
