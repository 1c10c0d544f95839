{{- if .Values.customResource }}
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: schedules.backup.example.com
  annotations:
    helm.sh/hook: pre-install
spec:
  group: backup.example.com
  scope: Namespaced
  names: {kind: Schedule, plural: schedules}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
---
# Helm does not wait for a CRD that is a hook.
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ .Release.Name }}-await-crd
  namespace: {{ .Release.Namespace }}
  annotations:
    helm.sh/hook: pre-install
    helm.sh/hook-weight: "1"
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      terminationGracePeriodSeconds: 1
      containers:
        - name: wait
          image: localhost/lifecycle-toolbox:1
          command: [bash, -c]
          args:
            - |
              until kubectl api-resources --api-group=backup.example.com -o name | grep -q schedules; do sleep 0.5; done
---
apiVersion: backup.example.com/v1
kind: Schedule
metadata:
  name: {{ .Release.Name }}
  namespace: {{ .Release.Namespace }}
  annotations:
    helm.sh/hook: post-install,post-upgrade
    helm.sh/hook-delete-policy: before-hook-creation
spec:
  every: 24h
{{- end }}
