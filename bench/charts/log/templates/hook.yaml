apiVersion: batch/v1
kind: Job
metadata:
  name: {{ .Release.Name }}-talk
  namespace: {{ .Release.Namespace }}
  annotations:
    helm.sh/hook: pre-delete
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: talk
          image: localhost/lifecycle-toolbox:1
          command:
            - bash
            - -c
            - seq -f 'level=info msg="moved a record to the archive, with no trouble at all" record=%.0f' 1e9 | head -c {{ int .Values.bytes }}
