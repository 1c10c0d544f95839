package release

import (
	"cmp"
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/discovery/cached/memory"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/plan"
	"github.com/lifecycle/lifecycle/internal/plan/manifest"
	"github.com/lifecycle/lifecycle/internal/plan/standin"
	"github.com/lifecycle/lifecycle/internal/run/install"
	"github.com/lifecycle/lifecycle/internal/run/session"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// TypeProvider gives the cluster the custom types that a release needs and that nothing defines.
type TypeProvider interface {
	// ProvideQueriedTypes is called before a chart is rendered, with the types that the chart asks the cluster about. known
	// holds the release's objects, as far as they are known by then.
	ProvideQueriedTypes(ctx context.Context, queried []schema.GroupVersionKind, known *manifest.Set) error
	// ProvideRenderedTypes is called after each rendering, and reports whether the cluster now serves more types.
	ProvideRenderedTypes(context.Context, *Release) (added bool, err error)
}

// Rendered returns the release's objects. It may be called from any goroutine.
func (r *Release) Rendered() *manifest.Set {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.target.Rendered
}

func (r *Release) setRendered(set *manifest.Set) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.target.Rendered = set
}

// Render renders a bundle for the cluster as it is now, for the release's install or its next upgrade.
func (r *Release) Render(ctx context.Context, b *plan.Bundle, provider TypeProvider) error {
	r.Bundle = b
	r.superseded = r.Rendered()
	r.target.Chart = b.Chart
	r.target.Values = b.Values
	r.target.Siblings = b.Siblings
	r.target.Template = b.Template
	r.target.Template.Helm4 = r.rendersWithHelm4
	r.target.Upgrade = r.superseded != nil && !r.Traits.RendersOffline
	// A chart may render more once it finds a new type in .Capabilities.
	for again := true; again; {
		set, err := r.renderOnce(ctx, provider)
		if err != nil {
			return err
		}
		r.learnSecrets(set)
		if tracker, ok := r.Installer.(install.Tracker); ok {
			set = tracker.Track(set, r.Namespace)
		}
		r.setRendered(set)
		if again, err = provider.ProvideRenderedTypes(ctx, r); err != nil {
			return err
		}
	}
	r.dropped = r.Rendered().Dropped
	r.rememberNamespacedKinds()
	return nil
}

// renderOnce returns the bundle's objects. A chart's lookups reveal one missing type at a time, so it may render the chart
// repeatedly, and has the provider add each type.
func (r *Release) renderOnce(ctx context.Context, provider TypeProvider) (*manifest.Set, error) {
	if r.Bundle.Chart == nil {
		return r.Bundle.Objects, nil
	}
	config := r.session.Config(session.AsHarness)
	served, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return nil, err
	}
	crds, err := r.target.CRDs()
	if err != nil {
		return nil, err
	}
	if r.Traits.RendersOffline {
		config = nil // lookup then finds nothing
	}
	definedByChart := standin.DefinedKinds(crds.Docs)
	queried := r.Bundle.QueriedTypes
	known := cmp.Or(r.Bundle.Objects, crds)
	for {
		if err := provider.ProvideQueriedTypes(ctx, queried, known); err != nil {
			return nil, err
		}
		rendered, absent, err := r.target.Render(config, memory.NewMemCacheClient(served))
		absent = slices.DeleteFunc(absent, func(gvk schema.GroupVersionKind) bool {
			_, defined := definedByChart[gvk.GroupKind()]
			return defined
		})
		if len(absent) == 0 {
			return rendered, err
		}
		if i := slices.IndexFunc(absent, func(gvk schema.GroupVersionKind) bool { return slices.Contains(queried, gvk) }); i >= 0 {
			return nil, r.target.UnservedTypeError(absent[i]) // the provider was already asked for this type
		}
		queried = absent
		known = cmp.Or(rendered, known)
	}
}

// learnSecrets adds the secrets in the release's values and objects to those that are masked.
func (r *Release) learnSecrets(rendered *manifest.Set) {
	secrets := r.session.Log.Secrets
	if r.Bundle.Chart != nil {
		secrets.LearnValues(r.Bundle.AllValues())
	}
	for _, doc := range rendered.Docs {
		secrets.Learn(doc.DeepCopy())
	}
}

// AwaitNamespaces waits while a namespace that the release's objects name is still terminating after an earlier lifecycle.
func (r *Release) AwaitNamespaces(ctx context.Context) error {
	for _, namespace := range plan.NamespacesIn(r.Rendered()) {
		if r.Party == record.PartyNeighbour && plan.CreatesNamespace(r.Rendered(), namespace) {
			continue // a second release is meant to run into the first one's leftovers
		}
		if err := r.session.AwaitNamespaceNotTerminating(ctx, namespace); err != nil {
			return err
		}
	}
	return nil
}

// Hooks returns the release's hook Jobs and Pods for the given events, in the order in which they run.
func (r *Release) Hooks(events ...string) []manifest.Doc {
	var hooks []manifest.Doc
	for _, event := range events {
		for _, doc := range r.Rendered().Docs {
			if doc.Hook.On(event) && kube.IsAwaitedHook(doc.Unstructured) {
				hooks = append(hooks, doc)
			}
		}
	}
	return hooks
}

// Renders reports whether the release has an object of a kind and a name, in any namespace.
func (r *Release) Renders(ref record.Ref) bool {
	return slices.ContainsFunc(r.Rendered().Docs, func(doc manifest.Doc) bool {
		return kube.ObjectKind(doc.Unstructured) == kube.KindOf(ref) && doc.GetName() == ref.Name
	})
}

// ServiceAccountOf returns the name of the ServiceAccount that a workload's pods run as.
func ServiceAccountOf(workload *unstructured.Unstructured) string {
	return kube.ServiceAccountOf("", &kube.PodTemplate(workload).Spec).Name
}
