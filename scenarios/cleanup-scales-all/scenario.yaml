version: 1
description: >-
  A cleanup hook scales every Deployment in the namespace to zero, whoever it belongs to.
chart: ./chart
cases:
  - name: bug
    expect:
      - {check: collateral, object: Deployment/lifecycle-bystander, code: changed}
  - name: fixed
    values: {fixed: true}
