namespace: bootstrap-system
resources: [namespace.yaml, crd.yaml, rbac.yaml, controller.yaml]
