global:
  fixed: false
