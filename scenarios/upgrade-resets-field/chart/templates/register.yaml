apiVersion: batch/v1
kind: Job
metadata:
  name: {{ .Release.Name }}-register
  namespace: {{ .Release.Namespace }}
  annotations:
    {{- if .Values.fixed }}
    helm.sh/hook: post-install,post-upgrade
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
    {{- else }}
    helm.sh/hook: post-install
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
    {{- end }}
spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      serviceAccountName: {{ .Release.Name }}-key
      containers:
        - name: main
          image: localhost/lifecycle-toolbox:1
          command:
            - bash
            - -c
            - |
              kubectl patch configmap {{ .Release.Name }}-key -p '{"data": {"id": "k-1042"}}'
