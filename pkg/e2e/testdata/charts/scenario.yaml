chart: ./shop
cases:
  - name: clean
  - name: orphan
    expect: [{check: leftover, object: ConfigMap/made-by-the-test}]
