chart: ./chart
cases:
  - name: finishes
  # The test creates the ConfigMap once it has done what others might do meanwhile.
  - name: waits
    afterInstall: [{waitFor: ConfigMap/go-on}]
