apiVersion: apps/v1
kind: Deployment
metadata:
{{- if .Values.global.fixed }}
  namespace: {{ .Release.Namespace }}
{{- end }}
  name: {{ .Release.Name }}-advisor
spec:
  selector:
    matchLabels:
      app.kubernetes.io/instance: {{ .Release.Name }}-advisor
  template:
    metadata:
      labels:
        app.kubernetes.io/instance: {{ .Release.Name }}-advisor
    spec:
      serviceAccountName: {{ .Release.Name }}-advisor
      terminationGracePeriodSeconds: 1
      containers:
        - name: advisor
          image: localhost/lifecycle-toolbox:1
          command: [bash, -c]
          args:
            - |
              trap exit TERM
              until kubectl get configmaps --namespace {{ .Release.Namespace }}; do sleep 1 & wait; done
              sleep infinity & wait
