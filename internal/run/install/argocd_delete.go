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
	client, err := newClient(ctx, t)
	if err != nil {
		return err
	}
	s := &syncing{ArgoCD: a, client: client, target: t}
	if err := s.deleteHooks(ctx, "pre-delete"); err != nil {
		return err
	}
	if err := s.deleteTracked(ctx); err != nil {
		return err
	}
	if err := s.deleteHooks(ctx, "post-delete"); err != nil {
		return err
	}
	return s.removeHooks("hook-succeeded")
}

// deleteHooks creates the hooks of an event all at once. Argo CD keeps no order among them, so this takes
// one that is the same in each run: what the Jobs need, and then the Jobs against their weights.
func (s *syncing) deleteHooks(ctx context.Context, event string) error {
	hooks := s.hooks(event)
	slices.SortStableFunc(hooks, func(a, b manifest.Doc) int {
		if kube.IsAwaitedHook(a.Unstructured) && kube.IsAwaitedHook(b.Unstructured) {
			return b.Hook.Weight - a.Hook.Weight
		}
		return inOrder(releaseutil.InstallOrder, a.GetKind(), b.GetKind())
	})
	return s.applyAll(ctx, hooks)
}

// deleteTracked deletes the Application's objects, the highest wave first. Argo CD deletes a wave
// all at once; this takes the order that is hardest on a custom resource, with its operator first.
func (s *syncing) deleteTracked(ctx context.Context) error {
	if s.target.Uninstall.Cascade == "orphan" {
		return nil // as with --cascade=false
	}
	live, err := s.tracked(ctx)
	if err != nil {
		return err
	}
	slices.SortStableFunc(live, func(a, b *unstructured.Unstructured) int {
		return cmp.Or(inOrder(releaseutil.UninstallOrder, a.GetKind(), b.GetKind()), cmp.Compare(a.GetName(), b.GetName()))
	})
	waves := map[int]helmkube.ResourceList{}
	for _, u := range live {
		if notes := u.GetAnnotations(); notes[kube.KeepAnnotation] != "keep" && !s.has(u, "Delete=false") && kube.ObjectKind(u) != kube.CRD {
			waves[kube.SyncWave(notes)] = append(waves[kube.SyncWave(notes)], s.built(u)...)
		}
	}
	for _, wave := range slices.Backward(slices.Sorted(maps.Keys(waves))) {
		if err := s.remove(waves[wave], propagation[s.target.cascade()]); err != nil {
			return err
		}
	}
	return nil
}
