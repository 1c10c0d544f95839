apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
  namespace: {{ .Release.Namespace }}
spec:
  selector:
    matchLabels:
      app.kubernetes.io/instance: {{ .Release.Name }}
  template:
    metadata:
      labels:
        app.kubernetes.io/instance: {{ .Release.Name }}
    spec:
      serviceAccountName: {{ .Release.Name }}
      terminationGracePeriodSeconds: 1
      containers:
        - name: operator
          image: localhost/lifecycle-toolbox:1
          command: [bash, -c]
          args:
            - |
              trap exit TERM
              finalizers() { kubectl patch "$1" "$2" --type merge -p "{\"metadata\": {\"finalizers\": $3}}"; }
              fields='{.type},{.object.metadata.name},{.object.metadata.deletionTimestamp},{.object.metadata.finalizers}{"\n"}'
              for kind in {{ join " " .Values.kinds }}; do
                until kubectl get "$kind" --watch --output-watch-events -o "jsonpath=$fields"; do sleep 1; done |
                  while IFS=, read -r event name deleted held; do
                    if [ "$event" = DELETED ]; then
                      continue
                    elif [ -n "$deleted" ]; then
                      kubectl delete configmap "$name" --ignore-not-found --wait=false && finalizers "$kind" "$name" null
                    elif [ -z "$held" ]; then
                      kubectl create configmap "$name"
                      finalizers "$kind" "$name" '["bench.example.com/state"]'
                    fi
                  done &
              done
              wait
