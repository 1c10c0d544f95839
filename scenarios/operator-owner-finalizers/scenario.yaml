version: 1
description: >-
  An operator creates a child with blockOwnerDeletion but may not update its owner's finalizers,
  which OpenShift requires. The error names the child, a Service; the right is needed on the
  owner, a ConfigMap.
chart: ./chart
workloads: real
cases:
  - name: bug
    expect:
      - {check: rbac-denied, object: Deployment/shop-operator, message: configmaps/finalizers}
  - name: fixed
    values: {fixed: true}
    afterInstall:
      - waitFor: Service/shop-frontend
