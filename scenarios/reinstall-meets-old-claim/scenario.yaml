version: 1
description: >-
  The claim is part of the release, and terminates for as long as the old pod does. An install right
  after the uninstall takes it over, and then loses it.
chart: ./chart
probes: [quick-reinstall]
cases:
  - name: bug
    expect:
      - {check: reinstall, code: terminating, object: PersistentVolumeClaim/shop-orders}
  - name: fixed
    values: {fixed: true}
