version: 1
description: >-
  An operator may not delete the ConfigMap that it made for a Widget. Its teardown runs only because its mutating webhook
  adds a finalizer. The ConfigMap's name comes from its conversion webhook and its APIService, so all three must be called.
chart: ./chart
# webhook_test.go builds this from the folder "server".
loadImages: [./server.tar]
samples: {except: ["*"]}
afterInstall:
  - manifests: [widget.yaml]
    fate: deleted-first
  - waitFor: ConfigMap/green-euro
allow:
  - {check: collateral, reason: a CRD that was kept would go on calling its conversion webhook}
cases:
  - name: bug
    expect:
      - {check: rbac-denied, object: Deployment/shop-operator, message: delete configmaps}
      - {check: leftover, object: ConfigMap/green-euro}
  - name: fixed
    values: {fixed: true}
