apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}-webhook
  namespace: {{ .Release.Namespace }}
spec:
  ports: [{port: 443}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: {{ .Release.Name }}
{{- if not .Values.fixed }}
  annotations:
    helm.sh/hook: post-install
{{- end }}
webhooks:
  - name: orders.shop.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig:
      service:
        name: {{ .Release.Name }}-webhook
        namespace: {{ .Release.Namespace }}
    rules:
      - apiGroups: [shop.example.com]
        apiVersions: [v1]
        operations: [CREATE, UPDATE]
        resources: [orders]
