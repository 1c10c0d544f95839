version: 1
description: >-
  The key's ID is written by a post-install Job into a ConfigMap that the template renders empty.
  Each upgrade empties it again.
chart: ./chart
probes: [upgrade]
cases:
  - name: bug
    expect:
      - {check: upgrade-damage, code: reset, object: ConfigMap/shop-key}
  - name: fixed
    values: {fixed: true}
