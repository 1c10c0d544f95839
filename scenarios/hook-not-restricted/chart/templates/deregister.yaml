apiVersion: batch/v1
kind: Job
metadata:
  name: {{ .Release.Name }}-deregister
  namespace: {{ .Release.Namespace }}
  annotations:
    helm.sh/hook: pre-delete
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      terminationGracePeriodSeconds: 1
      containers:
        - name: deregister
          image: localhost/lifecycle-toolbox:1
{{- if .Values.fixed }}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            runAsNonRoot: true
            runAsUser: 65534
            seccompProfile: {type: RuntimeDefault}
{{- end }}
          command: [bash, -c]
          args:
            - |
              echo "closing the shop"
