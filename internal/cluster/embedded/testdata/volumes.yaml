# A volume that the controller manager erases when its claim goes. FOLDER is the test's.
apiVersion: v1
kind: PersistentVolume
metadata: {name: NAMESPACE}
spec:
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  persistentVolumeReclaimPolicy: Delete
  hostPath: {path: "FOLDER"}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: erased}
spec:
  storageClassName: ""
  volumeName: NAMESPACE
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 1Gi}}
