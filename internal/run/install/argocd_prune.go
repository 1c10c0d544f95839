package install

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	helmkube "helm.sh/helm/v3/pkg/kube"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/plan/manifest"
)

// planPruning returns the objects to prune, by the wave of the Sync phase in which they go. inSync are the objects that the
// phase applies. Argo CD reverses the waves that pruned objects have, and puts those with PruneLast after all others.
func (op *operation) planPruning(ctx context.Context, inSync []manifest.Doc) (map[int]helmkube.ResourceList, error) {
	obsolete, err := op.obsoleteObjects(ctx)
	if err != nil {
		return nil, err
	}
	byOwnWave := map[int][]*unstructured.Unstructured{}
	lastWave := 0
	for _, u := range obsolete {
		wave := kube.SyncWave(u.GetAnnotations())
		byOwnWave[wave] = append(byOwnWave[wave], u)
		lastWave = max(lastWave, wave)
	}
	for _, doc := range inSync {
		lastWave = max(lastWave, kube.SyncWave(doc.GetAnnotations()))
	}

	pruned := map[int]helmkube.ResourceList{}
	waves := slices.Sorted(maps.Keys(byOwnWave))
	for i, own := range waves {
		for _, u := range byOwnWave[own] {
			wave := waves[len(waves)-1-i]
			if op.hasOption(u, "PruneLast=true") {
				wave = lastWave + 1
			}
			if !op.hasOption(u, "Prune=false") {
				pruned[wave] = append(pruned[wave], op.asResource(u)...)
			}
		}
	}
	return pruned, nil
}

// obsoleteObjects returns the objects that an earlier sync applied and this one does not have.
func (op *operation) obsoleteObjects(ctx context.Context) ([]*unstructured.Unstructured, error) {
	if op.NoPrune {
		return nil, nil
	}
	rendered := map[string]bool{}
	for _, doc := range op.target.Rendered.Docs {
		rendered[trackingID(doc.Unstructured)] = true
	}
	live, err := op.trackedObjects(ctx)
	return slices.DeleteFunc(live, func(u *unstructured.Unstructured) bool {
		id := trackingID(u)
		// An annotation that names another object was only copied from that one.
		copied := !strings.Contains(id, "/"+u.GetKind()+":") || !strings.HasSuffix(id, "/"+u.GetName())
		return rendered[id] || copied || kube.HookOf(u) != nil
	}), err
}

// prune deletes objects with the Application's PrunePropagationPolicy. It does not wait for them to be gone.
func (op *operation) prune(objects helmkube.ResourceList) error {
	how := metav1.DeletePropagationForeground
	for name, policy := range propagation {
		if slices.Contains(op.Options, "PrunePropagationPolicy="+name) {
			how = policy
		}
	}
	var errs []error
	for _, object := range objects {
		errs = append(errs, deleteOne(object, how))
	}
	return errors.Join(errs...)
}
