version: 1
description: >-
  A subchart omits metadata.namespace. Under "helm template | kubectl apply" its ServiceAccount
  goes to the context's namespace while its binding names the release's, so its pod has no
  permissions.
chart: ./chart
installer: template
workloads: real
cases:
  - name: bug
    expect:
      - {check: namespace-missing, object: ServiceAccount/shop-advisor}
      - {check: namespace-missing, object: Deployment/shop-advisor}
      - {check: namespace-wrong, object: RoleBinding/shop-advisor}
      - {check: rbac-denied, object: Deployment/shop-advisor, message: binding}
  - name: fixed
    values: {global: {fixed: true}}
