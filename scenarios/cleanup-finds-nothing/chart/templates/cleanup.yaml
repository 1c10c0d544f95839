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
              for claim in $(kubectl get pvc -o name | grep -E '/ledger-{{ .Release.Name }}-[0-9]+$'); do
                if kubectl get secret {{ .Release.Name }}-backup; then
                  kubectl delete "$claim"
                fi
              done
