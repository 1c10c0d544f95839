version: 1
description: >-
  A pre-install Job reads an ordinary ConfigMap, which Helm creates only after the Job has
  finished.
chart: ./chart
cases:
  - name: bug
    expect:
      - {check: hook-dependency, object: Job/shop-migrate}
      - {check: install-failed, object: Job/shop-migrate}
  - name: fixed
    values: {fixed: true}
