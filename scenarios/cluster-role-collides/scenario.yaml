version: 1
description: >-
  A ClusterRole is named after the release alone, so two teams cannot each have a release of that
  name.
chart: ./chart
probes: [neighbour]
cases:
  - name: bug
    expect:
      - {check: name-collision, object: ClusterRole/shop-reader}
  - name: fixed
    values: {fixed: true}
