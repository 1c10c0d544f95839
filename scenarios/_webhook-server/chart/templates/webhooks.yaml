apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}-webhook
  namespace: {{ .Release.Namespace }}
spec:
  selector: {app: {{ .Release.Name }}-operator}
  ports: [{port: 443, targetPort: https}]
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: {{ .Release.Name }}-serving
  namespace: {{ .Release.Namespace }}
spec:
  secretName: {{ .Release.Name }}-serving
  dnsNames: [{{ .Release.Name }}-webhook.{{ .Release.Namespace }}.svc]
  issuerRef: {kind: ClusterIssuer, name: internal}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: {{ .Release.Name }}-widgets
  annotations:
    cert-manager.io/inject-ca-from: {{ .Release.Namespace }}/{{ .Release.Name }}-serving
webhooks:
  - name: widgets.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig:
      service: {name: {{ .Release.Name }}-webhook, namespace: {{ .Release.Namespace }}, path: /mutate}
    rules:
      - {apiGroups: [example.com], apiVersions: ["*"], operations: [CREATE], resources: [widgets]}
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata:
  name: v1.prices.example.com
  annotations:
    cert-manager.io/inject-ca-from: {{ .Release.Namespace }}/{{ .Release.Name }}-serving
spec:
  group: prices.example.com
  version: v1
  groupPriorityMinimum: 100
  versionPriority: 100
  service: {name: {{ .Release.Name }}-webhook, namespace: {{ .Release.Namespace }}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: widgets.example.com
  annotations:
    cert-manager.io/inject-ca-from: {{ .Release.Namespace }}/{{ .Release.Name }}-serving
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  conversion:
    strategy: Webhook
    webhook:
      conversionReviewVersions: [v1]
      clientConfig:
        service: {name: {{ .Release.Name }}-webhook, namespace: {{ .Release.Namespace }}, path: /convert}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {colour: {type: string}}}}}
    - name: v2
      served: true
      storage: false
      schema:
        openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {shade: {type: string}}}}}
