# It matches only ConfigMaps of the test's namespace, with a label and without a certain name.
apiVersion: admissionregistration.k8s.io/v1
kind: KINDWebhookConfiguration
metadata: {name: NAMESPACE-POLICYNAME}
webhooks:
  - name: POLICYNAME.test.example
    admissionReviewVersions: [REVIEW]
    sideEffects: None
    failurePolicy: POLICY
    clientConfig:
      caBundle: "BUNDLE"
      service: {namespace: NAMESPACE, name: guard, path: /admit}
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: NAMESPACE}}
    objectSelector: {matchLabels: {guarded: POLICYNAME}}
    matchConditions: [{name: exempt, expression: "request.name != 'exempt'"}]
    rules: [{apiGroups: [""], apiVersions: [v1], resources: [configmaps], operations: [CREATE]}]
