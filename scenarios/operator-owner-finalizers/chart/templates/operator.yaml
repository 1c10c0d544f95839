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
              reconcile() {
                uid=$(kubectl get configmap {{ .Release.Name }}-cluster -o 'jsonpath={.metadata.uid}') &&
                  kubectl create --validate=false -f - <<END
              apiVersion: v1
              kind: Service
              metadata:
                name: {{ .Release.Name }}-frontend
                ownerReferences:
                  - {apiVersion: v1, kind: ConfigMap, name: {{ .Release.Name }}-cluster, uid: $uid, blockOwnerDeletion: true}
              spec:
                ports: [{port: 8080}]
              END
              }
              until reconcile; do sleep 1 & wait; done
              sleep infinity & wait
