version: 1
description: >-
  A hook creates a Secret at run time. Helm never knew of it, so it stays.
chart: ./chart
cases:
  - name: bug
    expect:
      - {check: leftover, object: Secret/shop-admission, message: Job/shop-certificate}
  - name: fixed
    values: {fixed: true}
