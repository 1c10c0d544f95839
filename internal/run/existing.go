package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/lifecycle/lifecycle/internal/run/guard"
	"github.com/lifecycle/lifecycle/internal/run/install"
)

// refuseExisting returns an error if the release could take over what the run did not create.
func (r *release) refuseExisting(ctx context.Context) error {
	t := r.target
	checked := guard.Release{Name: t.Release.Release, Namespace: t.Namespace, DefaultNamespace: t.ContextNamespace}
	if r.traits.StoresRelease {
		checked.StorageNamespace = cmp.Or(t.StorageNamespace, t.Namespace)
	}
	if argo, ok := r.installer.(*install.ArgoCD); ok {
		checked.Application = argo.Application
	}
	for _, doc := range t.Rendered.Docs {
		if !doc.FromCRDs || install.OverwritesCRDs(r.installer) {
			checked.Objects = append(checked.Objects, doc.Unstructured)
		}
	}
	err := r.lifecycle.session.guard.CheckInstall(ctx, checked)
	if errors.As(err, &guard.ConflictError{}) {
		return inputError{fmt.Errorf("%s: %w", r.lifecycle.plan.scenario.File, err)}
	}
	return err
}
