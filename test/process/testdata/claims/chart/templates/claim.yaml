apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: data
spec:
  accessModes: [{{ .Values.accessMode }}]
  volumeMode: {{ .Values.volumeMode }}
  resources: {requests: {storage: 1Mi}}
{{- if .Values.waitsForPod }}
  storageClassName: waits-for-pod
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata:
  name: waits-for-pod
provisioner: rancher.io/local-path
volumeBindingMode: WaitForFirstConsumer
{{- end }}
