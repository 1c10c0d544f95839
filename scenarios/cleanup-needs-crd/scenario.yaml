version: 1
description: >-
  A pre-delete Job removes the release's ServiceMonitors, which nothing else in the chart needs.
  Where Prometheus's CRDs are absent, the release cannot be uninstalled.
chart: ./chart
cases:
  - name: bug
    expect:
      - {check: hook-needs-type, object: Job/shop-cleanup}
  - name: fixed
    values: {fixed: true}
