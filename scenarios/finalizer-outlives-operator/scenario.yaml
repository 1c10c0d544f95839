version: 1
description: >-
  Helm removes an operator together with an object that has its finalizer, so nobody is left to
  release it.
chart: ./chart
workloads: real
cases:
  - name: bug
    expect:
      - {check: stuck-finalizer, object: ConfigMap/shop-bucket, message: example.com/empty-bucket}
  - name: fixed
    chart: ./fixed-chart
