apiVersion: batch/v1
kind: Job
metadata:
  name: {{ .Release.Name }}-migrate
  namespace: {{ .Release.Namespace }}
  annotations:
    helm.sh/hook: post-install
{{- if .Values.fixed }}
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
{{- end }}
spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      terminationGracePeriodSeconds: 1
      containers:
        - name: migrate
          image: localhost/lifecycle-toolbox:1
          command: [bash, -c]
          args:
            - |
              echo "migrated with 0 errors"
