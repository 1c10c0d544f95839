version: 1
description: >-
  A post-install Job adds the release's pull secret to the default ServiceAccount. The Secret goes
  with the release, and the account still names it.
chart: ./chart
cases:
  - name: bug
    expect:
      - {check: leftover-change, object: ServiceAccount/default, message: imagePullSecrets}
  - name: fixed
    values: {fixed: true}
