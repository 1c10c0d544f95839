{{- if not .Values.fixed }}
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ .Release.Name }}-backup
  namespace: {{ .Release.Namespace }}
  annotations:
    helm.sh/hook: pre-delete
    helm.sh/hook-weight: "1"
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      terminationGracePeriodSeconds: 1
      containers:
        - name: main
          image: localhost/lifecycle-toolbox:1
          command: [bash, -c, "echo saved"]
{{- end }}
