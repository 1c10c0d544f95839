apiVersion: batch/v1
kind: Job
metadata:
  name: {{ .Release.Name }}-cleanup
  namespace: {{ .Release.Namespace }}
  annotations:
    helm.sh/hook: pre-delete
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      serviceAccountName: {{ .Release.Name }}-cleanup
      containers:
        - name: main
          image: localhost/lifecycle-toolbox:1
          command:
            - bash
            - -c
            - |
              {{- if .Values.fixed }}
              kubectl api-resources -o name | grep -qF servicemonitors.monitoring.coreos.com || exit 0
              {{- end }}
              kubectl delete smon -l app={{ .Release.Name }}
