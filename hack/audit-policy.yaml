# The API server's audit policy, which decides what the recorder sees. The first rule that matches applies.
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
omitManagedFields: true
rules:
  - level: None
    nonResourceURLs: ["*"]
  # Leave out the control plane's reads and heartbeats. The controller manager's watches
  # are logged, because they show when the garbage collector has discovered a new CRD.
  - level: None
    users: [system:apiserver, system:kube-scheduler, system:serviceaccount:kube-system:kube-proxy]
    verbs: [get, list, watch]
  - level: None
    userGroups: [system:nodes]
    verbs: [get, list, watch]
  - level: None
    users: [system:apiserver, system:kube-scheduler, system:kube-controller-manager]
    verbs: [get, update]
    resources: [{group: coordination.k8s.io, resources: [leases]}]
  - level: None
    namespaces: [kube-node-lease]
    verbs: [get, update]
  # Log these requests without their bodies, which hold credentials or nothing of use.
  - level: Metadata
    resources:
      - {group: "", resources: [secrets, serviceaccounts/token, events, "*/status"]}
      - {group: apps, resources: ["*/status"]}
      - {group: batch, resources: ["*/status"]}
      - {group: apiextensions.k8s.io, resources: ["*/status"]}
      - {group: authentication.k8s.io}
      - {group: authorization.k8s.io}
      - {group: events.k8s.io}
  # Log other writes with their bodies. Only those have UIDs, generated names, and the owner in a refused create.
  - level: RequestResponse
    verbs: [create, update, patch, delete]
  - level: Metadata
