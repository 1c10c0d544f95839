version: 1
description: >-
  An operator that is not here makes the claims, so the post-delete Job finds none and all seems
  well. With a planted claim it looks for that claim's backup, and with a planted backup it may not
  wait for the claim.
chart: ./chart
cases:
  - name: bug
    expect:
      - {check: rbac-denied, code: missing-rule, object: Job/shop-cleanup, message: watch}
      - {check: hook-log, object: Job/shop-cleanup}
  - name: fixed
    values: {fixed: true}
