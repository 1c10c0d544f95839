apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: {{ .Release.Name }}-wipe
  namespace: {{ .Release.Namespace }}
  annotations:
    helm.sh/hook: post-delete
    helm.sh/hook-weight: "-1"
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  selector:
    matchLabels:
      app: {{ .Release.Name }}-wipe
  template:
    metadata:
      labels:
        app: {{ .Release.Name }}-wipe
    spec:
      containers:
        - name: main
          image: localhost/lifecycle-toolbox:1
          command:
            - bash
            - -c
            - |
              echo wiped; trap exit TERM; sleep infinity & wait
