version: 1
description: >-
  A webhook that fails closed guards the deletion of ConfigMaps. Helm 3 removes its Service first,
  so it refuses to let the chart's own ConfigMap go.
chart: ./chart
# Helm 4 removes webhook configurations before anything else.
only: {helm: "<4"}
cases:
  - name: bug
    expect:
      - {check: uninstall-failed}
      - {check: leftover, object: ConfigMap/shop-prices}
  - name: fixed
    values: {fixed: true}
