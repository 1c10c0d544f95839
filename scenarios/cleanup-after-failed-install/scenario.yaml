version: 1
description: >-
  A pre-delete hook reads an ordinary ConfigMap. After an install that failed before creating it,
  the release cannot be uninstalled.
chart: ./chart
probes: [failed-install]
cases:
  - name: bug
    expect:
      - {check: hook-dependency, object: Job/shop-deregister}
      - {check: uninstall-failed, object: Job/shop-deregister}
  - name: fixed
    values: {fixed: true}
