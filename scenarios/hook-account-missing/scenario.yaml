version: 1
description: >-
  A post-delete Job finds its ServiceAccount gone. Either the account is an ordinary object or is
  ordered after the Job, or Helm gives up on a slow Job and removes the account under it.
chart: ./chart
cases:
  - name: ordinary
    values: {bug: ordinary}
    expect:
      - {check: hook-serviceaccount, object: Job/shop-cleanup, message: ordinary object}
      - {check: uninstall-failed}
  - name: order
    values: {bug: order}
    expect:
      - {check: hook-serviceaccount, object: Job/shop-cleanup, message: by weight}
      - {check: uninstall-failed}
  - name: slow
    only: {helm: ">=3.19"}
    values: {bug: slow}
    probes: [slow-hook]
    expect:
      - {check: hook-serviceaccount, object: Job/shop-cleanup, message: timeout}
  - name: fixed
    probes: [slow-hook]
