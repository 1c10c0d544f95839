# Everything that makes an API server call out. HOST is a listener of the test's.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: NAMESPACE}
webhooks:
  - name: url.test.example
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Fail
    clientConfig: {url: "https://HOST/admit", caBundle: CERTIFICATE}
    rules: [{apiGroups: ["*"], apiVersions: ["*"], resources: ["*"], operations: ["*"]}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: NAMESPACE}
webhooks:
  - name: service.test.example
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Ignore
    clientConfig: {service: {namespace: NAMESPACE, name: absent}}
    rules: [{apiGroups: ["*"], apiVersions: ["*"], resources: ["*"], operations: ["*"]}]
---
apiVersion: v1
kind: Service
metadata: {name: host}
spec: {type: ExternalName, externalName: localhost}
---
apiVersion: v1
kind: Secret
metadata: {name: serving}
data: {tls.crt: CERTIFICATE, tls.key: PRIVATEKEY}
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: v1.served.NAMESPACE.example}
spec:
  group: served.NAMESPACE.example
  version: v1
  groupPriorityMinimum: 100
  versionPriority: 100
  caBundle: CERTIFICATE
  service: {namespace: NAMESPACE, name: host, port: PORT}
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: v1.dead.NAMESPACE.example}
spec:
  group: dead.NAMESPACE.example
  version: v1
  groupPriorityMinimum: 100
  versionPriority: 100
  insecureSkipTLSVerify: true
  service: {namespace: NAMESPACE, name: absent}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.NAMESPACE.example}
spec:
  group: NAMESPACE.example
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  conversion:
    strategy: Webhook
    webhook: {conversionReviewVersions: [v1], clientConfig: {url: "https://HOST/convert"}}
  versions:
    - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}
    - {name: v2, served: true, storage: false, schema: {openAPIV3Schema: {type: object}}}
---
apiVersion: NAMESPACE.example/v2
kind: Widget
metadata: {name: converted}
