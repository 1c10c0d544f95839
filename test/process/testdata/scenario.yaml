chart: ./chart
install: {wait: false} # the claim never binds
cases:
  - name: finishes
    values: {hangAt: ""}
  - name: hangs-in-prepare
    requires: [{chart: ./chart, release: first, values: {hangAt: pre-install}}]
  - name: hangs-in-install
    values: {hangAt: pre-install}
  - name: hangs-in-after-install
    afterInstall: [{waitFor: Secret/never}]
  - name: hangs-in-uninstall
    values: {hangAt: post-delete}
  - name: hangs-in-settle
    values: {hangAt: settle}
  - name: hangs-in-probe
    values: {hangAt: pre-upgrade}
    probes: [upgrade]
  - name: comes-last
