apiVersion: batch/v1
kind: Job
metadata:
  name: {{ .Release.Name }}-migrate
  namespace: {{ .Release.Namespace }}
  annotations:
    helm.sh/hook: pre-install
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      terminationGracePeriodSeconds: 1
      containers:
        - name: migrate
          image: localhost/lifecycle-toolbox:1
          command: [bash, -c]
          args:
            - |
              echo "painting the shop $colour"
          envFrom:
            - configMapRef:
                name: {{ .Release.Name }}-settings
