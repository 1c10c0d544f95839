package install

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	helmkube "helm.sh/helm/v3/pkg/kube"
	"helm.sh/helm/v3/pkg/releaseutil"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/cli-runtime/pkg/resource"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/plan/manifest"
)

// sync runs the phases PreSync, Sync and PostSync, and prunes between PreSync and Sync.
func (op *operation) sync(ctx context.Context) error {
	preSync := op.hooks("pre-install")
	ordinary := slices.DeleteFunc(slices.Clone(op.target.Rendered.Docs), func(doc manifest.Doc) bool { return doc.Hook != nil })
	// A Namespace or a CRD is applied no later than the first object that needs it.
	for _, doc := range ordinary {
		if slices.ContainsFunc(preSync, func(hook manifest.Doc) bool { return op.needs(hook, doc) }) {
			preSync = append(preSync, doc)
		}
	}
	if err := op.applyInWaves(ctx, preSync); err != nil {
		return err
	}
	if err := op.prune(ctx); err != nil {
		return err
	}
	if err := op.applyInWaves(ctx, append(ordinary, op.hooks(kube.SyncEvent)...)); err != nil {
		return err
	}
	return op.applyInWaves(ctx, op.hooks("post-install"))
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

// applyInWaves applies the objects of one phase. Each sync wave follows once the one before is healthy.
func (op *operation) applyInWaves(ctx context.Context, docs []manifest.Doc) error {
	waves := map[int][]manifest.Doc{}
	for _, doc := range docs {
		wave := op.waveOf(doc, docs)
		waves[wave] = append(waves[wave], doc)
	}
	for _, number := range slices.Sorted(maps.Keys(waves)) {
		wave := waves[number]
		slices.SortStableFunc(wave, func(a, b manifest.Doc) int {
			return cmp.Or(compareKinds(releaseutil.InstallOrder, a.GetKind(), b.GetKind()), cmp.Compare(a.GetName(), b.GetName()))
		})
		if err := op.deleteEarlierHooks(wave); err != nil {
			return err
		}
		if err := op.applyAll(ctx, wave); err != nil {
			return err
		}
	}
	return nil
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
		info, err := op.applyOrRecreate(ctx, doc)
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

// applyOrRecreate applies an object. With the option Force, it deletes and creates one whose change is invalid.
func (op *operation) applyOrRecreate(ctx context.Context, doc manifest.Doc) (*resource.Info, error) {
	info, err := op.apply(ctx, doc)
	if !apierrors.IsInvalid(err) || !op.hasOption(doc.Unstructured, "Force=true") {
		return info, err
	}
	if err := op.deleteAndWait(op.asResource(doc.Unstructured), metav1.DeletePropagationForeground); err != nil {
		return nil, err
	}
	return op.apply(ctx, doc)
}

func (op *operation) apply(ctx context.Context, doc manifest.Doc) (*resource.Info, error) {
	// The annotation is read directly, since a CRD may have options although it has no tracking annotation.
	own := kube.SplitAnnotation(doc.GetAnnotations()[kube.SyncOptionsAnnotation])
	for _, option := range []string{"ServerSideApply=true", "Replace=true"} {
		if slices.Contains(own, strings.ToLower(option)) || slices.Contains(op.Options, option) {
			return applyOnServer(ctx, op.client, doc, op.applied)
		}
	}
	return op.applyOnClient(ctx, doc)
}

// applyOnClient applies an object as "kubectl apply" does by default, with a three-way merge.
func (op *operation) applyOnClient(ctx context.Context, doc manifest.Doc) (*resource.Info, error) {
	body, err := withLastAppliedAnnotation(doc.Unstructured)
	if err != nil {
		return nil, err
	}
	info, err := build(ctx, op.client, body, op.applied)
	if err != nil {
		return nil, err
	}
	previous := op.swapLastApplied(doc.Unstructured, body)
	helper := resource.NewHelper(info.Client, info.Mapping)
	if info.Name != "" {
		_, err = helper.Get(info.Namespace, info.Name)
	}
	if info.Name == "" || apierrors.IsNotFound(err) {
		object, err := helper.Create(info.Namespace, true, info.Object)
		if err != nil {
			return nil, err
		}
		return info, info.Refresh(object, true)
	}
	original, err := build(ctx, op.client, previous, op.applied)
	if err != nil {
		return nil, err
	}
	_, err = op.client.UpdateThreeWayMerge(helmkube.ResourceList{original}, helmkube.ResourceList{info}, false)
	return info, err
}

// withLastAppliedAnnotation returns an object as JSON, with the copy of itself that kubectl keeps in an annotation. The copy
// matters for two reasons: it can exceed the size limit of annotations, and a hook's own "kubectl apply" uses it to drop the
// tracking annotation.
func withLastAppliedAnnotation(object *unstructured.Unstructured) ([]byte, error) {
	body, err := object.MarshalJSON()
	if err != nil {
		return nil, err
	}
	object = object.DeepCopy()
	object.SetAnnotations(labels.Merge(object.GetAnnotations(), map[string]string{corev1.LastAppliedConfigAnnotation: string(body)}))
	return object.MarshalJSON()
}

// swapLastApplied stores an object's new body and returns the previous one, or the new one if there is none.
func (a *ArgoCD) swapLastApplied(object *unstructured.Unstructured, body []byte) []byte {
	if a.lastApplied == nil {
		a.lastApplied = map[string][]byte{}
	}
	key := fmt.Sprint(kube.ObjectKind(object), "/", object.GetNamespace(), "/", object.GetName())
	previous, known := a.lastApplied[key]
	a.lastApplied[key] = body
	if !known {
		return body
	}
	return previous
}

// prune deletes the objects that an earlier sync applied and this one does not have.
func (op *operation) prune(ctx context.Context) error {
	if op.NoPrune {
		return nil
	}
	live, err := op.trackedObjects(ctx)
	if err != nil {
		return err
	}
	rendered := map[string]bool{}
	for _, doc := range op.target.Rendered.Docs {
		rendered[trackingID(doc.Unstructured)] = true
	}
	var errs []error
	for _, u := range live {
		id := trackingID(u)
		// An annotation that names another object was only copied from that one.
		copied := !strings.Contains(id, "/"+u.GetKind()+":") || !strings.HasSuffix(id, "/"+u.GetName())
		if rendered[id] || copied || kube.HookOf(u) != nil || op.hasOption(u, "Prune=false") {
			continue
		}
		for _, object := range op.asResource(u) {
			errs = append(errs, deleteOne(object, metav1.DeletePropagationForeground))
		}
	}
	return errors.Join(errs...)
}
