version: 1
description: >-
  An object has the resource policy "delete". Helm knows no such value, and keeps the object
  without a word.
chart: ./chart
cases:
  - name: bug
    expect:
      - {check: keep-policy, object: ConfigMap/shop}
  - name: fixed
    values: {fixed: true}
