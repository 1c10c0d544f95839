{{- /* Once fixed, the driver comes from a chart of its own. */}}
{{- if not .Values.fixed }}
apiVersion: storage.k8s.io/v1
kind: CSIDriver
metadata:
  name: keys.example.com
spec:
  attachRequired: false
  volumeLifecycleModes: [Ephemeral]
{{- end }}
