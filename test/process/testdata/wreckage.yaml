chart: ./chart
namespace: one-for-all
install: {wait: false}
cases:
  - name: before
  - name: wreck
    values: {hangAt: settle, wreck: true}
  - name: after
