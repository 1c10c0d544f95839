version: 1
description: >-
  A cleanup hook selects claims by the release's name, but the operator labels them with a suffix.
chart: ./chart
afterInstall:
  - manifests: [claim.yaml]
    fate: removed
cases:
  - name: bug
    expect:
      - {check: leftover-pvc, object: PersistentVolumeClaim/uploads, message: selector}
  - name: fixed
    values: {fixed: true}
