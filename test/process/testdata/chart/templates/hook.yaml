{{- if contains "-" .Values.hangAt }}
apiVersion: batch/v1
kind: Job
metadata:
  name: hang
  namespace: {{ .Release.Namespace }}
  annotations:
    helm.sh/hook: {{ .Values.hangAt }}
    helm.sh/hook-delete-policy: hook-succeeded
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: hang
          image: localhost/lifecycle-toolbox:1
          command: {{ toJson .Values.command }}
{{- end }}
