version: 1
description: >-
  Helm does not track hook objects, so they stay after the uninstall: a PodDisruptionBudget, and a
  custom resource that is a hook because its CRD appears only during the install.
chart: ./chart
report: https://github.com/helm/helm/issues/9206
cases:
  - name: bug
    expect:
      - {check: leftover-hook, object: PodDisruptionBudget/shop}
  - name: fixed
    values: {fixed: true}
  - name: custom-resource
    values: {customResource: true}
    expect:
      - {check: leftover-hook, object: Schedule/shop, message: cannot be an ordinary object}
  - name: custom-resource-fixed
    values: {customResource: true, fixed: true}
