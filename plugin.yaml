name: lifecycle
version: 0.1.0
usage: test a chart's uninstall on a throwaway cluster
description: |-
  Installs a chart on a throwaway cluster, uninstalls it, and says what went wrong,
  what proves it and how to fix it. Start with: helm lifecycle run CHART
platformCommand:
  - command: sh
    args: ["$HELM_PLUGIN_DIR/hack/helm-plugin", run]
hooks:
  install: sh "$HELM_PLUGIN_DIR/hack/helm-plugin" install
  update: sh "$HELM_PLUGIN_DIR/hack/helm-plugin" install
