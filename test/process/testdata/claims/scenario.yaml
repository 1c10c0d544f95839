chart: ./chart
cases:
  - name: unmounted
  - name: shared
    values: {accessMode: ReadWriteMany, mounted: true}
  - name: block
    values: {volumeMode: Block}
  - name: waits-for-pod
    values: {waitsForPod: true}
