version: 1
description: >-
  The pre-install Job is deleted only once Helm has seen it succeed. After an install that was cut
  off it stays, and blocks each further one.
chart: ./chart
probes: [interrupted-install]
cases:
  - name: bug
    expect:
      - {check: reinstall, code: blocked, object: Job/shop-migrate}
  - name: fixed
    values: {fixed: true}
