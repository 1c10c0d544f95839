version: 1
description: >-
  Under a long release name the pre-delete Job's name passes 63 characters. The release installs,
  and can never be uninstalled.
chart: ./chart
probes: [long-name]
cases:
  - name: bug
    expect:
      - {check: long-name, code: cannot-uninstall}
  - name: fixed
    values: {fixed: true}
