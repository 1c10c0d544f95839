version: 1
description: >-
  A pre-delete hook fails when its target is already gone, so an uninstall that was interrupted
  can never be finished.
chart: ./chart
probes: [retry]
cases:
  - name: bug
    expect:
      - {check: hook-failed, object: Job/shop-cleanup}
      - {check: hook-log, object: Job/shop-cleanup}
      - {check: uninstall-failed, object: Job/shop-cleanup}
  - name: fixed
    values: {fixed: true}
