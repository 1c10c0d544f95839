version: 1
description: >-
  An operator removes a Coupon's finalizer, and only then its ConfigMap. If it is restarted
  between the two, nothing reminds it of the ConfigMap.
probes: [operator-restart]
chart: ./chart
allow:
  - {check: stuck-finalizer, code: stranded, reason: users delete their Coupons before the uninstall}
cases:
  - name: bug
    expect:
      - {check: leftover, object: ConfigMap/sample-coupon-uses, message: is restarted}
  - name: fixed
    values: {fixed: true}
