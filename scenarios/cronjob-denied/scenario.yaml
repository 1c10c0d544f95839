version: 1
description: >-
  The yearly stocktaking may get ConfigMaps but not list them. Nobody would see that before New
  Year.
chart: ./chart
cases:
  - name: bug
    expect:
      - {check: rbac-denied, object: CronJob/shop-stocktaking, message: list}
      - {check: cronjob-failed, object: CronJob/shop-stocktaking}
  - name: fixed
    values: {fixed: true}
