version: 1
description: >-
  The shop tolerates the taint of its nodes, and its pre-delete Job does not. Where all nodes have
  that taint, the release cannot be uninstalled.
chart: ./chart
cases:
  - name: bug
    expect:
      - {check: hook-portability, code: tolerations, object: Job/shop-close}
  - name: fixed
    values: {fixed: true}
