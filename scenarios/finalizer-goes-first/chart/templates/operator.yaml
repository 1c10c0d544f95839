apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}-operator
  namespace: {{ .Release.Namespace }}
spec:
  selector:
    matchLabels:
      app.kubernetes.io/instance: {{ .Release.Name }}-operator
  template:
    metadata:
      labels:
        app.kubernetes.io/instance: {{ .Release.Name }}-operator
    spec:
      serviceAccountName: {{ .Release.Name }}-operator
      terminationGracePeriodSeconds: 1
      containers:
        - name: operator
          image: localhost/lifecycle-toolbox:1
          command: [bash, -c]
          args:
            - |
              trap exit TERM
              finalizers() { kubectl patch coupon "$1" --type merge -p "{\"metadata\": {\"finalizers\": $2}}"; }
              forget() { kubectl delete configmap "$1-uses" --ignore-not-found --wait=false; }
              fields='{.type},{.object.metadata.name},{.object.metadata.deletionTimestamp},{.object.metadata.finalizers}{"\n"}'
              until kubectl get coupons --watch --output-watch-events -o "jsonpath=$fields"; do sleep 1; done |
                while IFS=, read -r event name deleted held; do
                  if [ "$event" = DELETED ]; then
                    continue
                  elif [ -n "$deleted" ]; then
                    {{- if .Values.fixed }}
                    forget "$name" && finalizers "$name" null
                    {{- else }}
                    finalizers "$name" null && forget "$name"
                    {{- end }}
                  elif [ -z "$held" ]; then
                    kubectl create configmap "$name-uses"
                    finalizers "$name" '["restart.example.com/uses"]'
                  fi
                done &
              wait
