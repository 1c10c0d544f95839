apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
  namespace: {{ .Release.Namespace }}
spec:
  selector:
    matchLabels:
      app: {{ .Release.Name }}
      {{- if not .Values.fixed }}
      helm.sh/chart: shop-{{ .Chart.Version }}
      {{- end }}
  template:
    metadata:
      labels:
        app: {{ .Release.Name }}
        helm.sh/chart: shop-{{ .Chart.Version }}
    spec:
      containers:
        - name: main
          image: localhost/lifecycle-toolbox:1
          command:
            - bash
            - -c
            - |
              trap exit TERM; sleep infinity & wait
