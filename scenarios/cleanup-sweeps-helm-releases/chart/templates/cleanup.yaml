apiVersion: batch/v1
kind: Job
metadata:
  name: {{ .Release.Name }}-cleanup
  namespace: {{ .Release.Namespace }}
  annotations:
    helm.sh/hook: post-delete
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
              kubectl delete services -l app.kubernetes.io/managed-by=Helm,app.kubernetes.io/instance={{ .Release.Name }}
              {{- else }}
              kubectl delete services -l app.kubernetes.io/managed-by=Helm
              {{- end }}
