version: 1
description: >-
  A cleanup hook selects by the chart's name, which every release of the chart shares.
chart: ./chart
probes: [neighbour]
cases:
  - name: bug
    expect:
      - {check: collateral, object: ConfigMap/shop-2-cache, message: another release}
  - name: fixed
    values: {fixed: true}
