version: 1
description: >-
  A post-delete Job deletes each Service that Helm manages, another release's too.
chart: ./chart
cases:
  - name: bug
    expect:
      - {check: collateral, code: deleted, object: Service/lifecycle-bystander}
  - name: fixed
    values: {fixed: true}
