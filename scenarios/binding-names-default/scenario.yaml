version: 1
description: >-
  A binding names the release's ServiceAccount in the namespace "default", where the chart's
  author happened to install it.
chart: ./chart
cases:
  - name: bug
    expect:
      - {check: namespace-wrong, object: RoleBinding/shop}
  - name: fixed
    values: {fixed: true}
