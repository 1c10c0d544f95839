apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: nodeconfigs.bootstrap.example.com
spec:
  group: bootstrap.example.com
  scope: Namespaced
  names: {kind: NodeConfig, plural: nodeconfigs}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
