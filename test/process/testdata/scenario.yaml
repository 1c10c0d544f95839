chart: ./chart
install: {wait: false} # the claim never binds
cases:
  - name: finishes
    values: {hangAt: ""}
  - name: hangs-in-install
    values: {hangAt: pre-install}
  - name: hangs-in-uninstall
    values: {hangAt: post-delete}
  - name: hangs-in-settle
    values: {hangAt: settle}
