version: 1
description: >-
  An Argo CD Application of a chart and a folder. Without the resources finalizer, removing it from Git leaves the objects
  of both.
sources:
  - {name: https://git.example.com/shop.git, path: .}
cases:
  - name: bug
    manifests: [bug.yaml]
    expect:
      - {check: application-finalizer, code: missing, object: Application/shop}
  - name: fixed
    manifests: [fixed.yaml]
