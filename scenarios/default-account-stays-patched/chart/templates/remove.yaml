{{- if .Values.fixed }}
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ .Release.Name }}-remove
  namespace: {{ .Release.Namespace }}
  annotations:
    helm.sh/hook: post-delete
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      serviceAccountName: {{ .Release.Name }}-account
      containers:
        - name: main
          image: localhost/lifecycle-toolbox:1
          command:
            - bash
            - -c
            - |
              kubectl patch serviceaccount default -p '{"imagePullSecrets": null}'
{{- end }}
