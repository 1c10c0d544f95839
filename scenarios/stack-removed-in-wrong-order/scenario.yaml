version: 1
description: >-
  The shop's pre-delete hook runs as an account of the platform's release. Once that has gone, the
  shop cannot be uninstalled.
releases:
  - chart: ./platform
  - chart: ./chart
probes: [wrong-order]
cases:
  - name: bug
    expect:
      - {check: hook-serviceaccount, release: shop, object: Job/shop-close}
      - {check: uninstall-failed, release: shop}
  - name: fixed
    values: {fixed: true}
