version: 1
description: >-
  The chart's workload meets the "restricted" Pod Security level but its pre-delete hook does not,
  so in such a namespace the release installs and then cannot be removed.
chart: ./chart
probes: [restricted]
cases:
  - name: bug
    expect:
      - {check: hook-failed, object: Job/shop-deregister, message: Pod Security}
      - {check: uninstall-failed, object: Job/shop-deregister}
  - name: fixed
    values: {fixed: true}
