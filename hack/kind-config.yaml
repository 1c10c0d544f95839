# The kind cluster that lifecycle starts. For the same cluster by hand, from the repository's root:
#   kind create cluster --config hack/kind-config.yaml
kind: Cluster
apiVersion: kind.x-k8s.io/v1alpha4
nodes:
  - role: control-plane
    # lifecycle copies this file into the node instead, because an engine that runs in a
    # virtual machine may not see the host's temporary folder.
    extraMounts:
      - hostPath: hack/audit-policy.yaml
        containerPath: /etc/kubernetes/audit/policy.yaml
        readOnly: true
# The patch has no apiVersion, so that kind converts it for whichever kubeadm the node has.
kubeadmConfigPatches:
  - |
    kind: ClusterConfiguration
    apiServer:
      extraArgs:
        # As on OpenShift: blockOwnerDeletion needs the permission to update the owner's finalizers.
        enable-admission-plugins: NodeRestriction,OwnerReferencesPermissionEnforcement
        audit-policy-file: /etc/kubernetes/audit/policy.yaml
        audit-log-path: /var/log/kubernetes/audit.log
        # Rotated files stay, so that a reader can always start from the first line.
        audit-log-maxsize: "100"
        audit-log-maxbackup: "0"
        audit-log-maxage: "0"
      extraVolumes:
        - {name: audit-policy, hostPath: /etc/kubernetes/audit, mountPath: /etc/kubernetes/audit, readOnly: true, pathType: Directory}
        - {name: audit-log, hostPath: /var/log/kubernetes, mountPath: /var/log/kubernetes, pathType: DirectoryOrCreate}
    # One node needs no leader, and a busy machine must not lose its lease.
    controllerManager:
      extraArgs:
        leader-elect: "false"
        kube-api-qps: "500"
        kube-api-burst: "1000"
    scheduler:
      extraArgs:
        leader-elect: "false"
    etcd:
      local:
        extraArgs:
          unsafe-no-fsync: "true"
