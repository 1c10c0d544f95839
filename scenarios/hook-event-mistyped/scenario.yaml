version: 1
description: >-
  Helm has no event pre-uninstall. It drops the Job and says nothing, so the shop is never closed.
chart: ./chart
cases:
  - name: bug
    expect:
      - {check: hook-annotation, code: event, object: Job/shop-close}
  - name: fixed
    values: {fixed: true}
