version: 1
description: >-
  A DaemonSet is to wipe each node's cache at the uninstall. Helm takes it for done once it is
  created, and deletes it at once.
chart: ./chart
cases:
  - name: bug
    expect:
      - {check: hook-not-awaited, code: removed-at-once, object: DaemonSet/shop-wipe}
  - name: fixed
    values: {fixed: true}
