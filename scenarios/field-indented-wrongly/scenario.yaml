version: 1
description: >-
  A container's securityContext is indented too little, so the API server drops it and the pod runs as root.
chart: ./chart
cases:
  - name: bug
    expect:
      - {check: unknown-field, object: Deployment/shop, message: runAsUser}
  - name: fixed
    values: {fixed: true}
