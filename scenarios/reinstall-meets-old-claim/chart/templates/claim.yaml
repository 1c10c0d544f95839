apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: {{ .Release.Name }}-orders
  namespace: {{ .Release.Namespace }}
  {{- if .Values.fixed }}
  annotations:
    helm.sh/resource-policy: keep
  {{- end }}
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 1Mi}}
