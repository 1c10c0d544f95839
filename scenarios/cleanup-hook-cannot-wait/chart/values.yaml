cleanup:
  watch: false
