package install

import (
	"context"

	"helm.sh/helm/v3/pkg/kube"
)

// Factories returns Helm's own factory, and the one that stands in for it.
func Factories(ctx context.Context, t Target) (usual, quick kube.Factory, err error) {
	c, err := newClient(ctx, t)
	if err != nil {
		return nil, nil, err
	}
	return c.Factory.(noOpenAPIFactory).Factory, c.Factory, nil
}

var IsStored = isStored
