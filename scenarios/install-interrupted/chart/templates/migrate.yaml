apiVersion: batch/v1
kind: Job
metadata:
  name: {{ .Release.Name }}-migrate
  namespace: {{ .Release.Namespace }}
  annotations:
    helm.sh/hook: pre-install
    {{- if .Values.fixed }}
    helm.sh/hook-delete-policy: hook-succeeded,before-hook-creation
    {{- else }}
    helm.sh/hook-delete-policy: hook-succeeded
    {{- end }}
spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: localhost/lifecycle-toolbox:1
          command:
            - bash
            - -c
            - |
              echo migrated
