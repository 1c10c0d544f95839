package provoke

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/lifecycle/lifecycle/internal/cluster/proxy"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/plan/manifest"
	"github.com/lifecycle/lifecycle/internal/plan/standin"
	"github.com/lifecycle/lifecycle/internal/run/guard"
	"github.com/lifecycle/lifecycle/internal/run/release"
)

// StandInCRDsForHookObjects creates stand-in CRDs for the hooks that are custom resources, when it is their turn to be
// created. It acts when Helm asks for discovery, as Helm does on meeting a kind that it does not know.
var StandInCRDsForHookObjects = Provocation{
	Name:      "stand-in CRDs for hook objects",
	Needs:     guard.DisposableCluster,
	Intercept: provideHookObjectTypes,
}

// StandInCRDsForHookRoles returns a provocation that creates stand-in CRDs for the custom resources which a hook's roles
// name, just before the hook is created. If withhold is not nil, the API groups for which it returns true get no stand-in.
func StandInCRDsForHookRoles(withhold func(r *release.Release, group string) bool) Provocation {
	return Provocation{
		Name:  "stand-in CRDs for hook roles",
		Needs: guard.DisposableCluster,
		Intercept: func(ctx context.Context, l Lifecycle, r *release.Release, call proxy.Call) error {
			if !l.StandInCRDs().enabled || !release.CreatesHook(call) {
				return nil
			}
			// Before the uninstall, the release itself may be about to create the real CRD.
			isDeleteHook := kube.HookOf(call.Object).On("pre-delete", "post-delete")
			granted := standin.CustomResourcesGrantedTo(release.ServiceAccountOf(call.Object), r.Rendered())
			granted = slices.DeleteFunc(granted, func(resource schema.GroupResource) bool {
				return withhold != nil && withhold(r, resource.Group)
			})
			if len(granted) == 0 || !isDeleteHook && standin.MayCreateCRDs(r.Rendered().Docs) {
				return nil
			}
			return provideResources(ctx, l, granted, r.Rendered())
		},
	}
}

func provideHookObjectTypes(ctx context.Context, l Lifecycle, r *release.Release, call proxy.Call) error {
	progress := r.Progress()
	if call.Path != "/apis" || progress.Action == "" || !r.Traits.RunsHooks {
		return nil
	}
	crds, set := l.StandInCRDs(), r.Rendered()
	due := hooksDue(set, progress)
	if len(crds.missingCRDs(due, set)) == 0 {
		return nil
	}
	l.Session().WaitForIdle(ctx) // an operator that has just started may be about to create the real CRD
	return crds.create(ctx, crds.missingCRDs(due, set))
}

// hooksDue returns the hooks of the current action that the installer has reached, which means that it has created all hook
// Jobs and Pods that come before them.
func hooksDue(set *manifest.Set, progress release.Progress) []manifest.Doc {
	hasOrdinaryObjects := slices.ContainsFunc(set.Docs, func(doc manifest.Doc) bool { return doc.Hook == nil && !doc.FromCRDs })
	events := []string{"pre-" + progress.Action}
	if progress.PastPreHooks || !hasOrdinaryObjects {
		events = append(events, "post-"+progress.Action)
	}
	var due []manifest.Doc
	earlierJobs := 0
	for _, event := range events {
		for _, doc := range set.Docs {
			if !doc.Hook.On(event) || earlierJobs > progress.HooksCreated {
				continue
			}
			due = append(due, doc)
			if kube.IsAwaitedHook(doc.Unstructured) {
				earlierJobs++
			}
		}
	}
	return due
}

// provideResources creates a stand-in for each resource whose CRD is neither on the cluster nor the release's.
func provideResources(ctx context.Context, l Lifecycle, resources []schema.GroupResource, rendered *manifest.Set) error {
	if err := l.Session().Sync(ctx); err != nil {
		return err
	}
	// A CRD that the lifecycle created is not replaced once it is gone, since the chart caused its absence.
	taken := map[string]bool{}
	for _, o := range l.Session().View().Objects {
		if o.Is(kube.CRD) && (o.FromLifecycle() || o.Survived()) {
			taken[o.Name] = true
		}
	}
	for _, doc := range rendered.Docs {
		if kube.ObjectKind(doc.Unstructured) == kube.CRD {
			taken[doc.GetName()] = true
		}
	}
	examples := l.Plan().CustomResources(rendered.Docs)
	var crds []*standin.CRD
	for _, resource := range resources {
		crd := crdForResource(resource, examples)
		if !taken[crd.Name] && !standin.IsMisspelt(resource, rendered.Docs) {
			taken[crd.Name] = true
			crds = append(crds, crd)
		}
	}
	return l.StandInCRDs().create(ctx, crds)
}

// crdForResource returns a stand-in for a resource. Its kind and versions are guessed, unless one of the examples shows them.
func crdForResource(resource schema.GroupResource, examples []manifest.Doc) *standin.CRD {
	guessed := standin.ForResource(resource)
	for _, doc := range examples {
		if crd := standin.ForKind(kube.ObjectKind(doc.Unstructured), examples); crd.Name == guessed.Name {
			return crd
		}
	}
	return guessed
}
