version: 1
description: >-
  Argo CD runs a pre-upgrade hook on the first sync too, before its ordinary ServiceAccount exists.
chart: ./chart
installer: argocd
cases:
  - name: bug
    expect:
      - {check: hook-serviceaccount, code: not-a-hook, object: Job/shop-migrate}
      - {check: install-failed}
  - name: under-helm
    installer: helm
  - name: fixed
    values: {fixed: true}
