// Package variants decides what to do with the variants that package search finds for a chart: which of them get a lifecycle,
// what runs in the place of one that fails, and what a recording keeps of them.
package variants

import (
	"context"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/plan"
	"github.com/lifecycle/lifecycle/internal/plan/manifest"
	"github.com/lifecycle/lifecycle/internal/plan/search"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// Effort says how far to look.
type Effort int

// The efforts.
const (
	// OnlyCoverage finds no more than what each hook waits for.
	OnlyCoverage Effort = iota
	Usual
	Thorough
)

// Cluster is what this package needs to know of the cluster and its recorder.
type Cluster interface {
	// Serves reports whether the cluster serves a kind without the help of any lifecycle, and whether that is namespaced.
	Serves(schema.GroupKind) (served, namespaced bool)
	// Manifests returns rendered objects as a recording holds them, and the text of the files that they came from.
	Manifests(set *manifest.Set, namespaced func(schema.GroupKind) bool) ([]record.Manifest, map[string]string)
}

// Set holds the variants of one release's chart.
type Set struct {
	bundle  *plan.Bundle
	cluster Cluster
	effort  Effort
	found   *search.Result
	// base is the chart as it renders without a cluster, with the scenario's own values. It is nil if it renders only on one.
	base *manifest.Set
}

// Find looks for the variants of a bundle, which must be a chart.
func Find(ctx context.Context, b *plan.Bundle, cluster Cluster, effort Effort) (*Set, error) {
	var apis []string
	for _, gvk := range b.QueriedTypes {
		apis = append(apis, gvk.GroupVersion().String(), strings.TrimSuffix(gvk.GroupVersion().String()+"/"+gvk.Kind, "/"))
	}
	options := search.Options{
		Kubernetes: b.KubernetesVersion,
		APIs:       apis,
		Thorough:   effort == Thorough,
		OnlyHooks:  effort == OnlyCoverage,
	}
	options.Base = b.Objects
	if len(apis) > 0 || b.Objects == nil {
		options.Base, _ = b.RenderOffline(b.KubernetesVersion, apis) // it may render only on a cluster
	}
	found, err := search.Find(ctx, b.Release, options)
	if err != nil {
		return nil, err
	}
	return &Set{bundle: b, cluster: cluster, effort: effort, found: found, base: options.Base}, nil
}

// findDoc returns the object of a set, which may be nil, that has the kind and the name of ref.
func findDoc(set *manifest.Set, ref record.Ref) (doc manifest.Doc, found bool) {
	if set == nil {
		return doc, false
	}
	i := slices.IndexFunc(set.Docs, func(doc manifest.Doc) bool { return isSame(kube.RefOf(doc.Unstructured), ref) })
	if i < 0 {
		return doc, false
	}
	return set.Docs[i], true
}

// isSame compares two references without their namespaces, which a manifest may leave out and a lifecycle chooses anew.
func isSame(a, b record.Ref) bool { return a.Kind == b.Kind && a.Name == b.Name }

// runsInLifecycle reports whether an object is a hook's Job or Pod, and not only a test.
func runsInLifecycle(doc manifest.Doc) bool {
	return doc.Hook != nil && kube.IsJobOrPod(kube.RefOf(doc.Unstructured)) && !slices.Equal(doc.Hook.Events, []string{"test"})
}
