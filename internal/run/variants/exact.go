package variants

import (
	"context"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/plan/manifest"
	"github.com/lifecycle/lifecycle/internal/plan/search"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// conductOf returns a text that is the same in two renders if an object does the same in a lifecycle: a pod's commands, and the
// PVCs of a StatefulSet.
func conductOf(doc manifest.Doc) string {
	if kube.ObjectKind(doc.Unstructured) == kube.StatefulSet {
		spec := kube.As[appsv1.StatefulSet](doc.Unstructured).Spec
		return fmt.Sprint(len(spec.VolumeClaimTemplates), spec.PersistentVolumeClaimRetentionPolicy)
	}
	conduct := kube.Field(doc.Unstructured, "metadata", "annotations", kube.KeepAnnotation)
	if runsInLifecycle(doc) {
		conduct += kube.CommandText(&kube.PodTemplate(doc.Unstructured).Spec)
	}
	return conduct
}

// ExactSwitches returns a switch for each hook and StatefulSet that acted in a variant's lifecycle as it would not with its own
// switch alone, as when a hook's script deletes what another switch brings.
func (s *Set) ExactSwitches(ctx context.Context, v search.Variant, lifecycle *index.Release) []search.Switch {
	if len(v.Switches) < 2 {
		return nil
	}
	var exact []search.Switch
	alone := map[string]*manifest.Set{"": s.base}
	for _, doc := range v.Objects.Docs {
		ref := kube.RefOf(doc.Unstructured)
		if !hasActed(ref, lifecycle) {
			continue
		}
		conduct := conductOf(doc)
		actsAlike := func(objects *manifest.Set) bool {
			other, found := findDoc(objects, ref)
			return found && conductOf(other) == conduct
		}
		own := v.SettingsFor(ref)
		if _, known := alone[own.String()]; !known {
			rendered, _ := s.found.Combine(search.Switch{Settings: own}) // with an error it has no objects
			alone[own.String()] = rendered.Objects
		}
		if !actsAlike(alone[own.String()]) {
			fewest := s.found.Narrow(ctx, v, func(trial search.Variant) bool { return actsAlike(trial.Objects) })
			brought := search.Object{Ref: ref, File: doc.Source.File, Hook: doc.Hook}
			exact = append(exact, search.Switch{Settings: fewest.Settings, Brings: []search.Object{brought}})
		}
	}
	return exact
}

// hasActed reports whether an object is a hook that really ran, or a StatefulSet whose PVC outlived the release.
func hasActed(ref record.Ref, lifecycle *index.Release) bool {
	ran := func(hook *index.HookRun) bool { return isSame(hook.Ref, ref) && hook.ReallyRan() }
	isLeftBehind := func(pvc *index.Object) bool {
		return pvc.Survived() && pvc.ParentObject != nil && isSame(pvc.ParentObject.Ref, ref)
	}
	return slices.ContainsFunc(lifecycle.Hooks, ran) || slices.ContainsFunc(lifecycle.Objects.OfKind(kube.PVC), isLeftBehind)
}
