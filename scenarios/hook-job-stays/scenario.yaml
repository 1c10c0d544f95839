version: 1
description: >-
  A hook's Job has no delete policy, so it and its pod stay after the uninstall.
chart: ./chart
cases:
  - name: bug
    expect:
      - {check: leftover-hook, object: Job/shop-migrate}
  - name: fixed
    values: {fixed: true}
