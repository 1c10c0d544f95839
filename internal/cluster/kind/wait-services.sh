#!/bin/sh
# Returns once kube-proxy routes the API server's Service and the cluster's DNS to an endpoint.
# A pod that dials a Service before then hangs for 30 s, and the node's readiness doesn't cover it.
routed() {
  { iptables -t nat -S; nft list table ip kube-proxy; } 2>/dev/null |
    grep -Eq "KUBE-SEP.*\"$1\"|chain endpoint-.*$2"
}
until routed default/kubernetes:https default/kubernetes && routed kube-system/kube-dns:dns kube-system/kube-dns; do
  sleep 0.1
done
