#!/bin/sh
# Keeps the node's containerd from every registry, by way of a proxy that isn't there.
set -eu
mkdir -p /etc/systemd/system/containerd.service.d
cat >/etc/systemd/system/containerd.service.d/zz-pull-never.conf <<'UNIT'
[Service]
Environment=HTTP_PROXY=http://127.0.0.1:1 HTTPS_PROXY=http://127.0.0.1:1 NO_PROXY= no_proxy=
UNIT
# A node may still be importing its own images.
until state=$(systemctl is-system-running --wait 2>/dev/null) || [ "$state" = degraded ]; do sleep 0.1; done
systemctl daemon-reload
systemctl restart containerd
