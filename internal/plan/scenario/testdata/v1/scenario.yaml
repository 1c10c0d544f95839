# A sample of version 1. Never edit it: every later build must read it alike.
version: 1
description: The cleanup hook waits for claims that it may not watch.
report: https://example.com/issues/1
chart: ./chart
installer: helm
release: shop
namespace: tenant-{random}
values: {replicas: 2}
valuesFiles: [values-ha.yaml]
set: [port=8080]
images:
  "*clastix/kubectl*": localhost/lifecycle-toolbox:1
loadImages: [localhost/operator:dev]
workloads: simulated
standInCRDs: false
only: {cluster: kind, helm: ">=3.19", kubernetes: ">=1.30"}
install: {wait: false, hooks: true}
uninstall: {wait: true, hooks: false, cascade: foreground, keepHistory: true}
requires:
  - manifests: [crds/]
  - {chart: ./operator, namespace: operators}
  - {chart: {repo: "https://charts.example.com", name: db, version: 1.10}, release: db, values: {size: 1}}
afterInstall:
  - manifests: [claims.yaml]
    fate: kept
  - waitFor: StatefulSet/shop-db
  - {patch: Setting/confirm-delete, with: {value: "true"}}
probes: [upgrade, reinstall]
upgradeFrom: {chart: ./old-chart, values: {ha: false}}
severity: {leftover-pvc: warning}
allow:
  - {check: leftover-pvc, object: PersistentVolumeClaim/backup-*, reason: Backups outlive the release.}
cases:
  - name: bug
    expect:
      - {check: rbac-denied, object: Job/shop-cleanup, message: watch}
      - {check: hook-log}
  - name: fixed
    values: {cleanup: {watch: true}}
