apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ .Release.Name }}
  namespace: {{ .Release.Namespace }}
spec:
{{- if .Values.fixed }}
  persistentVolumeClaimRetentionPolicy:
    whenDeleted: Delete
{{- else if .Values.kept }}
  persistentVolumeClaimRetentionPolicy:
    whenDeleted: Retain
{{- end }}
  serviceName: {{ .Release.Name }}
  selector:
    matchLabels:
      app.kubernetes.io/instance: {{ .Release.Name }}
  template:
    metadata:
      labels:
        app.kubernetes.io/instance: {{ .Release.Name }}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: database
          image: localhost/lifecycle-toolbox:1
          command: [bash, -c]
          args:
            - |
              trap exit TERM
              sleep infinity & wait
          envFrom:
            - secretRef:
                name: {{ .Release.Name }}
          volumeMounts:
            - name: data
              mountPath: /data
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests:
            storage: 1Mi
