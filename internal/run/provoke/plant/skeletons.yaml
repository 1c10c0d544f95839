# The least that the API server accepts of each built-in kind, made so that it does nothing:
# no pod runs, no storage is taken and no request is matched. NAME stands for the object's name.
v1/ConfigMap: {}
v1/Secret: {}
v1/ServiceAccount: {}
v1/Endpoints: {}
v1/Namespace: {}
v1/ResourceQuota: {}
v1/LimitRange: {}
v1/Service: {spec: {clusterIP: None}}
v1/PersistentVolumeClaim:
  spec:
    storageClassName: ""
    selector: &nothing {matchLabels: {lifecycle.test/nothing: "true"}}
    accessModes: [ReadWriteOnce]
    resources: {requests: {storage: 1Mi}}
v1/PersistentVolume:
  spec:
    storageClassName: lifecycle-nothing
    accessModes: [ReadWriteOnce]
    capacity: {storage: 1Mi}
    csi: {driver: nothing.lifecycle.test, volumeHandle: NAME}
v1/Pod:
  spec: &pod
    schedulingGates: [{name: lifecycle.test/never}]
    automountServiceAccountToken: false
    securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
    containers:
      - name: nothing
        image: localhost/lifecycle-toolbox:1
        securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
apps/v1/Deployment: &scaled-down
  spec:
    replicas: 0
    selector: *nothing
    template: {metadata: &labelled {labels: {lifecycle.test/nothing: "true"}}, spec: *pod}
apps/v1/StatefulSet: *scaled-down
apps/v1/ReplicaSet: *scaled-down
apps/v1/DaemonSet:
  spec:
    selector: *nothing
    template: {metadata: *labelled, spec: {<<: *pod, nodeSelector: {lifecycle.test/nothing: "true"}}}
batch/v1/Job: &job
  spec: {suspend: true, template: {spec: {<<: *pod, restartPolicy: Never}}}
batch/v1/CronJob: {spec: {suspend: true, schedule: "@yearly", jobTemplate: *job}}
autoscaling/v2/HorizontalPodAutoscaler:
  spec: {maxReplicas: 1, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: lifecycle-nothing}}
policy/v1/PodDisruptionBudget: {spec: {selector: *nothing, minAvailable: 0}}
coordination.k8s.io/v1/Lease: {}
discovery.k8s.io/v1/EndpointSlice: {addressType: IPv4}
networking.k8s.io/v1/NetworkPolicy: {spec: {podSelector: *nothing}}
networking.k8s.io/v1/Ingress:
  spec: {ingressClassName: lifecycle-nothing, rules: [{host: nothing.invalid}]}
networking.k8s.io/v1/IngressClass: {spec: {controller: lifecycle.test/nothing}}
rbac.authorization.k8s.io/v1/Role: {}
rbac.authorization.k8s.io/v1/ClusterRole: {}
rbac.authorization.k8s.io/v1/RoleBinding: &binding
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: lifecycle-nothing}
rbac.authorization.k8s.io/v1/ClusterRoleBinding: *binding
admissionregistration.k8s.io/v1/ValidatingWebhookConfiguration: {}
admissionregistration.k8s.io/v1/MutatingWebhookConfiguration: {}
storage.k8s.io/v1/StorageClass: {provisioner: kubernetes.io/no-provisioner}
storage.k8s.io/v1/CSIDriver: {}
scheduling.k8s.io/v1/PriorityClass: {value: 0}
node.k8s.io/v1/RuntimeClass: {handler: runc}
