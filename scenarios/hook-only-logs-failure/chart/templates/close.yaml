apiVersion: batch/v1
kind: Job
metadata:
  name: {{ .Release.Name }}-close
  namespace: {{ .Release.Namespace }}
  annotations:
    helm.sh/hook: pre-delete
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  backoffLimit: 0
  template:
    spec:
      serviceAccountName: {{ .Release.Name }}-close
      restartPolicy: Never
      terminationGracePeriodSeconds: 1
      containers:
        - name: close
          image: localhost/lifecycle-toolbox:1
          command: [bash, -c]
          args:
            - |
              log() { printf '%(%F %T)T [%s] close: %s\n' -1 "$@"; }
              turn_sign() {
{{- if .Values.fixed }}
                kubectl create configmap {{ .Release.Name }}-sign --from-literal=door=closed --dry-run=client -o yaml | kubectl apply -f -
{{- else }}
                kubectl create configmap {{ .Release.Name }}-sign --from-literal=door=closed
{{- end }}
              }
              log INFO "a failure would be logged as ERROR"
              said=$(turn_sign 2>&1) || log ERROR "the sign was not turned: $said"
              log INFO "done"
