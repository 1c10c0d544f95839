version: 1
description: >-
  The migration runs before upgrades and rollbacks, and its account only before upgrades. So the
  release cannot be rolled back.
chart: ./chart
probes: [rollback]
cases:
  - name: bug
    expect:
      - {check: hook-serviceaccount, code: other-event, object: Job/shop-migrate}
      - {check: install-failed, object: Job/shop-migrate}
  - name: fixed
    values: {fixed: true}
