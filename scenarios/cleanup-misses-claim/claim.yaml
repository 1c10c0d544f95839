apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: uploads
  labels:
    release: shop-system
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests:
      storage: 1Mi
