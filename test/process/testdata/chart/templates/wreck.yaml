{{- if .Values.wreck }}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: dead
  annotations: {helm.sh/hook: post-delete}
webhooks:
  - name: dead.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Fail
    clientConfig: {service: {name: none, namespace: {{ .Release.Namespace }}}}
    rules: [{apiGroups: [""], apiVersions: [v1], operations: ["*"], resources: [namespaces, persistentvolumeclaims, configmaps]}]
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata:
  name: v1.broken.example.com
  annotations: {helm.sh/hook: post-delete}
spec:
  group: broken.example.com
  version: v1
  groupPriorityMinimum: 1
  versionPriority: 1
  insecureSkipTLSVerify: true
  service: {name: none, namespace: {{ .Release.Namespace }}}
{{- end }}
