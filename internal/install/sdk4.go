package install

import (
	_ "github.com/fluxcd/helm-controller/api/v2"
	_ "helm.sh/helm/v4/pkg/action"
	_ "sigs.k8s.io/kustomize/api/krusty"
)
