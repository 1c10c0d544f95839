version: 1
description: >-
  A workload's ServiceAccount is a hook. Each upgrade makes it anew, and the tokens of the running
  pods stop working.
chart: ./chart
probes: [upgrade]
cases:
  - name: bug
    expect:
      - {check: hook-serviceaccount, object: Deployment/shop, message: upgrade}
      - {check: leftover-hook, object: ServiceAccount/shop}
  - name: fixed
    values: {fixed: true}
