apiVersion: batch/v1
kind: CronJob
metadata:
  name: {{ .Release.Name }}-stocktaking
  namespace: {{ .Release.Namespace }}
spec:
  schedule: "0 0 1 1 *"
  jobTemplate:
    spec:
      template:
        spec:
          restartPolicy: Never
          serviceAccountName: {{ .Release.Name }}-stocktaking
          containers:
            - name: main
              image: localhost/lifecycle-toolbox:1
              command:
                - bash
                - -c
                - |
                  kubectl get configmaps
