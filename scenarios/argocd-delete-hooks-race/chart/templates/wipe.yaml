apiVersion: batch/v1
kind: Job
metadata:
  name: {{ .Release.Name }}-wipe
  namespace: {{ .Release.Namespace }}
  annotations:
    helm.sh/hook: pre-delete
    helm.sh/hook-weight: "2"
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      terminationGracePeriodSeconds: 1
{{- if .Values.fixed }}
      initContainers:
        - name: backup
          image: localhost/lifecycle-toolbox:1
          command: [bash, -c, "echo saved"]
{{- end }}
      containers:
        - name: main
          image: localhost/lifecycle-toolbox:1
          command: [bash, -c, "echo wiped"]
