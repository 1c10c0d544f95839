version: 1
description: >-
  A backup must end before the wipe begins. Helm keeps to their weights, and Argo CD starts both at once.
chart: ./chart
installer: argocd
cases:
  - name: bug
    expect:
      - {check: hook-not-awaited, code: weights-ignored, object: Job/shop-wipe}
  - name: under-helm
    installer: helm
  - name: fixed
    values: {fixed: true}
