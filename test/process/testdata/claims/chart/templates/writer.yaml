{{- if .Values.mounted }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: writer
spec:
  replicas: 2
  selector: {matchLabels: {app: writer}}
  template:
    metadata: {labels: {app: writer}}
    spec:
      terminationGracePeriodSeconds: 1
      securityContext: {runAsUser: 1000}
      containers:
        - name: main
          image: localhost/lifecycle-toolbox:1
          command: [sh, -c, 'touch /data/$HOSTNAME && exec sleep infinity']
          readinessProbe: {exec: {command: [sh, -c, 'test -e /data/$HOSTNAME']}, periodSeconds: 1}
          volumeMounts: [{name: data, mountPath: /data}]
      volumes:
        - {name: data, persistentVolumeClaim: {claimName: data}}
{{- end }}
