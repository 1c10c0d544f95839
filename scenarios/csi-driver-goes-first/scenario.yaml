version: 1
description: >-
  The uninstall removes a CSI driver together with a pod that needs it in order to unmount.
chart: ./chart
only: {cluster: embedded} # the driver is only a sketch, which a real kubelet could not call
cases:
  - name: bug
    expect:
      - {check: csi-driver, object: Deployment/shop}
  - name: fixed
    values: {fixed: true}
