version: 1
description: >-
  A pre-delete hook deletes a ConfigMap by name. It succeeds here, and fails wherever the ConfigMap is already gone.
chart: ./chart
cases:
  - name: bug
    expect:
      - {check: hook-command, object: Job/shop-cleanup, code: strict-delete}
  - name: fixed
    values: {fixed: true}
