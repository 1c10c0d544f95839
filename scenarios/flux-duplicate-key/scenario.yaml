version: 1
description: >-
  A label stands twice. Helm takes the last one, and Flux's post-renderer refuses the object.
chart: ./chart
installer: flux
cases:
  - name: bug
    expect:
      - {check: install-failed, code: unreadable, object: ConfigMap/shop, message: app.kubernetes.io/name}
  - name: under-helm
    installer: helm
  - name: fixed
    values: {fixed: true}
