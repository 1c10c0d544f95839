{{- range $event := list "pre-install" "post-install" "pre-delete" "post-delete" }}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ trunc 50 $.Release.Name }}-{{ $event }}
  namespace: {{ $.Release.Namespace }}
  annotations:
    helm.sh/hook: {{ $event }}
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: hook
          image: localhost/lifecycle-toolbox:1
          args: [version]
{{- end }}
