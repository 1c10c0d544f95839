package install

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	helmkube "helm.sh/helm/v3/pkg/kube"
	"helm.sh/helm/v3/pkg/releaseutil"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/plan/manifest"
)

// sync runs the phases PreSync, Sync and PostSync. Pruning is part of Sync.
func (op *operation) sync(ctx context.Context) error {
	preSync := op.hooks("pre-install")
	ordinary := slices.DeleteFunc(slices.Clone(op.target.Rendered.Docs), func(doc manifest.Doc) bool { return doc.Hook != nil })
	// A Namespace or a CRD is applied no later than the first object that needs it.
	for _, doc := range ordinary {
		if slices.ContainsFunc(preSync, func(hook manifest.Doc) bool { return op.needs(hook, doc) }) {
			preSync = append(preSync, doc)
		}
	}
	op.noteUnservedKinds(slices.Concat(preSync, ordinary, op.hooks(kube.SyncEvent), op.hooks("post-install")))
	if err := op.applyInWaves(ctx, preSync, nil); err != nil {
		return err
	}
	inSync := append(ordinary, op.hooks(kube.SyncEvent)...)
	pruned, err := op.planPruning(ctx, inSync)
	if err != nil {
		return err
	}
	if err := op.applyInWaves(ctx, inSync, pruned); err != nil {
		return err
	}
	return op.applyInWaves(ctx, op.hooks("post-install"), nil)
}

// needs reports whether prerequisite is the Namespace that doc is in, or the CRD that defines doc's kind.
func (op *operation) needs(doc, prerequisite manifest.Doc) bool {
	kind := kube.ObjectKind(doc.Unstructured)
	switch kube.ObjectKind(prerequisite.Unstructured) {
	case kube.Namespace:
		return kind != kube.Namespace && cmp.Or(doc.GetNamespace(), op.target.Namespace) == prerequisite.GetName()
	case kube.CRD:
		crd := prerequisite.Unstructured
		return kube.Field(crd, "spec", "group") == kind.Group && kube.Field(crd, "spec", "names", "kind") == kind.Kind
	}
	return false
}

// applyInWaves applies the objects of one phase, and prunes those that pruned has for each wave. A wave follows once the
// objects of the one before are healthy or gone.
func (op *operation) applyInWaves(ctx context.Context, docs []manifest.Doc, pruned map[int]helmkube.ResourceList) error {
	waves := map[int][]manifest.Doc{}
	for number := range pruned {
		waves[number] = nil
	}
	for _, doc := range docs {
		wave := op.waveOf(doc, docs)
		waves[wave] = append(waves[wave], doc)
	}
	numbers := slices.Sorted(maps.Keys(waves))
	for i, number := range numbers {
		if err := op.prune(pruned[number]); err != nil {
			return err
		}
		if err := op.applyWave(ctx, waves[number]); err != nil {
			return err
		}
		endsSync := i == len(numbers)-1 && len(op.hooks("post-install")) == 0
		if endsSync { // Argo CD does not wait for what it pruned last
			break
		}
		if err := op.client.WaitForDelete(pruned[number], op.target.Timeout); err != nil {
			return err
		}
	}
	return nil
}

func (op *operation) applyWave(ctx context.Context, wave []manifest.Doc) error {
	slices.SortStableFunc(wave, func(a, b manifest.Doc) int {
		return cmp.Or(compareKinds(releaseutil.InstallOrder, a.GetKind(), b.GetKind()), cmp.Compare(a.GetName(), b.GetName()))
	})
	if err := op.deleteEarlierHooks(wave); err != nil {
		return err
	}
	return op.applyAll(ctx, wave)
}

// waveOf returns an object's sync wave. A Namespace or a CRD moves up to the wave of the first object that needs it.
func (op *operation) waveOf(doc manifest.Doc, phase []manifest.Doc) int {
	wave := kube.SyncWave(doc.GetAnnotations())
	if !isPrerequisite(doc) {
		return wave
	}
	for _, other := range phase {
		if op.needs(other, doc) {
			wave = min(wave, kube.SyncWave(other.GetAnnotations()))
		}
	}
	return wave
}

// deleteEarlierHooks deletes the existing copies of the hooks that have the delete policy before-hook-creation.
func (op *operation) deleteEarlierHooks(docs []manifest.Doc) error {
	for _, doc := range docs {
		if doc.Hook == nil || !slices.Contains(kube.DeletePolicies(doc.Hook), "before-hook-creation") {
			continue
		}
		if err := op.deleteAndWait(op.asResource(doc.Unstructured), metav1.DeletePropagationForeground); err != nil {
			return err
		}
	}
	return nil
}

// applyAll sends objects with no wait in between. It then waits until the Jobs and hook Pods have ended, and the rest are ready.
func (op *operation) applyAll(ctx context.Context, docs []manifest.Doc) error {
	var toEnd, toBeReady helmkube.ResourceList
	for _, doc := range docs {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		info, err := op.apply(ctx, doc)
		if err != nil {
			return fmt.Errorf("%s: %w", kube.RefOf(doc.Unstructured), err)
		}
		op.applied = append(op.applied, info)
		if doc.Hook != nil {
			op.appliedHooks = append(op.appliedHooks, appliedHook{doc.Hook, info})
		}
		switch {
		case doc.Hook == nil && op.target.Install.NoWait:
		case kube.IsAwaitedHook(doc.Unstructured) || kube.ObjectKind(doc.Unstructured) == kube.Job:
			toEnd = append(toEnd, info)
		default:
			toBeReady = append(toBeReady, info)
		}
	}
	if len(toEnd) > 0 {
		if err := op.client.WatchUntilReady(toEnd, op.target.Timeout); err != nil {
			return err
		}
	}
	return op.client.Wait(toBeReady, op.target.Timeout)
}
