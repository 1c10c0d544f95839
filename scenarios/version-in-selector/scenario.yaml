version: 1
description: >-
  The Deployment's selector holds the chart's version. A selector is immutable, so no later version
  can upgrade this one.
chart: ./chart
probes: [upgrade]
cases:
  - name: bug
    expect:
      - {check: install-failed, code: refused, object: Deployment/shop, message: immutable}
  - name: fixed
    values: {fixed: true}
