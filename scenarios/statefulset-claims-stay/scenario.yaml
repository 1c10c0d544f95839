version: 1
description: >-
  A StatefulSet's claims are not part of the release, and the chart does not say what should
  become of them.
chart: ./chart
cases:
  - name: bug
    expect:
      - {check: leftover-pvc, object: PersistentVolumeClaim/data-shop-0}
  - name: fixed
    values: {fixed: true}
