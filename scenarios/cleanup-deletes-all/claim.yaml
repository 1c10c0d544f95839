apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: uploads
  labels:
    app.kubernetes.io/instance: shop
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests:
      storage: 1Mi
