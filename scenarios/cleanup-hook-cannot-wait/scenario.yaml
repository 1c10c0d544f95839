version: 1
description: >-
  A post-delete Job deletes the release's claims with kubectl, which waits by default. Its Role
  has no watch, so every uninstall logs a forbidden error and reports success.
chart: ./chart
cases:
  - name: bug
    expect:
      - {check: rbac-denied, object: Job/shop-cleanup, message: watch}
      - {check: hook-log, object: Job/shop-cleanup}
  - name: fixed
    values: {cleanup: {watch: true}}
