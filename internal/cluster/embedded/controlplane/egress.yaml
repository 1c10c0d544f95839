# Every connection that the API server opens on a chart's behalf ends in the supervisor.
apiVersion: apiserver.k8s.io/v1beta1
kind: EgressSelectorConfiguration
egressSelections:
  - name: cluster
    connection: &supervisor
      proxyProtocol: HTTPConnect
      transport: {uds: {udsName: /run/egress.sock}}
  - name: controlplane
    connection: *supervisor
