version: 1
description: >-
  A pre-delete hook catches a failed command, logs it in a format of its own and exits 0, so the
  shop is removed without having been closed.
chart: ./chart
cases:
  - name: bug
    expect:
      - {check: hook-log, object: Job/shop-close, message: exited 0}
  - name: fixed
    values: {fixed: true}
