version: 1
description: >-
  An operator may create the ConfigMap that it keeps for each Coupon, but not delete it. That
  shows only once a Coupon is deleted, and nobody has to write one: it is made up from the schema.
chart: ./chart
allow:
  - {check: stuck-finalizer, code: stranded, reason: users delete their Coupons before the uninstall}
cases:
  - name: bug
    expect:
      - {check: rbac-denied, object: Deployment/shop-operator, message: delete configmaps}
      - {check: stuck-finalizer, code: held, object: Coupon/sample-coupon, message: Deployment/shop-operator}
  - name: fixed
    values: {fixed: true}
