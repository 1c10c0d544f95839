version: 1
description: >-
  A controller that is installed with kustomize has lost part of its ClusterRole. It may not list
  its own custom resource at cluster scope, and crash-loops.
workloads: real
cases:
  - name: bug
    manifests: [./config]
    expect:
      - {check: rbac-denied, object: Deployment/controller, message: list nodeconfigs}
      - {check: install-failed, object: Deployment/controller}
  - name: fixed
    manifests: [./fixed]
