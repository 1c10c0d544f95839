package install

import (
	"cmp"
	"context"
	"maps"
	"slices"

	helmkube "helm.sh/helm/v3/pkg/kube"
	"helm.sh/helm/v3/pkg/releaseutil"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/plan/manifest"
)

// Uninstall implements Installer, as "argocd app delete" does. Where Argo CD would
// create a failed hook again and again, it returns the first failure.
func (a *ArgoCD) Uninstall(ctx context.Context, t Target) error {
	op, err := a.newOperation(ctx, t)
	if err != nil {
		return err
	}
	if err := op.runDeleteHooks(ctx, "pre-delete"); err != nil {
		return err
	}
	if err := op.deleteTracked(ctx); err != nil {
		return err
	}
	if err := op.runDeleteHooks(ctx, "post-delete"); err != nil {
		return err
	}
	return op.deleteHooksWithPolicy(kube.HookSucceeded)
}

// runDeleteHooks creates the hooks of an event all at once. Argo CD keeps no order among them. To give the same result each
// time, this function first creates the objects that the Jobs need, and then the Jobs in the reverse order of their weights.
func (op *operation) runDeleteHooks(ctx context.Context, event string) error {
	hooks := op.hooks(event)
	slices.SortStableFunc(hooks, func(a, b manifest.Doc) int {
		if kube.IsAwaitedHook(a.Unstructured) && kube.IsAwaitedHook(b.Unstructured) {
			return b.Hook.Weight - a.Hook.Weight
		}
		return compareKinds(releaseutil.InstallOrder, a.GetKind(), b.GetKind())
	})
	return op.applyAll(ctx, hooks)
}

// deleteTracked deletes the Application's objects, the highest sync wave first. Argo CD deletes the objects of a wave all at
// once. This function uses the worst order for a custom resource: its operator is deleted first.
func (op *operation) deleteTracked(ctx context.Context) error {
	if op.target.Uninstall.Cascade == "orphan" {
		return nil // as with --cascade=false
	}
	live, err := op.trackedObjects(ctx)
	if err != nil {
		return err
	}
	slices.SortStableFunc(live, func(a, b *unstructured.Unstructured) int {
		return cmp.Or(compareKinds(releaseutil.UninstallOrder, a.GetKind(), b.GetKind()), cmp.Compare(a.GetName(), b.GetName()))
	})
	waves := map[int]helmkube.ResourceList{}
	for _, u := range live {
		annotations := u.GetAnnotations()
		if annotations[kube.KeepAnnotation] == "keep" || op.hasOption(u, "Delete=false") || kube.ObjectKind(u) == kube.CRD {
			continue
		}
		wave := kube.SyncWave(annotations)
		waves[wave] = append(waves[wave], op.asResource(u)...)
	}
	for _, wave := range slices.Backward(slices.Sorted(maps.Keys(waves))) {
		if err := op.deleteAndWait(waves[wave], propagation[op.target.cascade()]); err != nil {
			return err
		}
	}
	return nil
}
