version: 1
description: >-
  A hook may not watch what it deletes. That goes unnoticed for as long as the object vanishes at
  once.
chart: ./chart
cases:
  - name: bug
    expect:
      - {check: rbac-denied, object: Job/shop-cleanup, message: watch}
      - {check: hook-log, object: Job/shop-cleanup}
  - name: fixed
    values: {fixed: true}
