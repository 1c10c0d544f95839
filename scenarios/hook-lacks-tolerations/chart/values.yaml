fixed: false
tolerations:
  - {key: dedicated, value: shop, effect: NoSchedule}
