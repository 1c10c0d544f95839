version: 1
description: >-
  A reinstall generates a new password, but the database finds its old volume, which still wants
  the old one.
chart: ./chart
probes: [reinstall]
cases:
  - name: bug
    expect:
      - {check: reinstall, object: Secret/shop, message: password}
      - {check: leftover-pvc, object: PersistentVolumeClaim/data-shop-0}
  - name: fixed
    values: {fixed: true}
  - name: new-password-fixed
    values: {kept: true}
