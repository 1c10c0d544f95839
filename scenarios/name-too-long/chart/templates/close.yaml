apiVersion: batch/v1
kind: Job
metadata:
  {{- if not .Values.fixed }}
  name: {{ .Release.Name }}-close-the-shop
  {{- else }}
  name: {{ .Release.Name | trunc 48 | trimSuffix "-" }}-close-the-shop
  {{- end }}
  namespace: {{ .Release.Namespace }}
  annotations:
    helm.sh/hook: pre-delete
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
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
              echo closed
