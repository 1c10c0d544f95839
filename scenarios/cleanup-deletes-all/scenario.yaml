version: 1
description: >-
  A cleanup hook deletes every claim in the namespace, whoever it belongs to.
chart: ./chart
afterInstall:
  - manifests: [claim.yaml]
    fate: removed
cases:
  - name: bug
    expect:
      - {check: collateral, object: PersistentVolumeClaim/lifecycle-bystander, message: Job/shop-cleanup}
  - name: fixed
    values: {fixed: true}
