package run

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/discovery/cached/memory"

	"github.com/lifecycle/lifecycle/internal/cluster/proxy"
	"github.com/lifecycle/lifecycle/internal/model/catalog"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/plan/manifest"
	"github.com/lifecycle/lifecycle/internal/plan/standin"
	"github.com/lifecycle/lifecycle/internal/run/install"
	"github.com/lifecycle/lifecycle/internal/sys/ordered"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// release is a bundle on the cluster, with the proxy that its installer goes through.
type release struct {
	lifecycle *lifecycle
	id        releaseID
	bundle    *bundle
	// dir is the folder of the bundle that it was opened with.
	dir       string
	party     record.Party
	installer install.Installer
	traits    record.Traits
	target    install.Target
	proxy     *proxy.Proxy
	// declaredBy is the HelmRelease that it is of, if another release made that.
	declaredBy record.Ref
	// deployed is set if its last install or upgrade succeeded.
	deployed bool
	// superseded is what was rendered before an upgrade.
	superseded *manifest.Set
	// dropped are not in what Helm stores.
	dropped []manifest.Doc
	scopes  map[schema.GroupKind]bool

	// mu guards what the proxy's goroutines use: call, and target.Rendered.
	mu   sync.Mutex
	call call
}

func (r *release) rendered() *manifest.Set {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.target.Rendered
}

func (r *release) setRendered(set *manifest.Set) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.target.Rendered = set
}

// openRelease makes a bundle ready to install: its namespace, its proxy and its rendering.
func (l *lifecycle) openRelease(ctx context.Context, b *bundle, party record.Party, name, namespace string) (r *release, err error) {
	r = &release{lifecycle: l, party: party, dir: b.dir}
	r.target = install.Target{ContextNamespace: namespace, Timeout: l.options.Timeout, Debug: l.options.Cluster.Debug, Install: b.install, Uninstall: b.uninstall}
	r.target.Release.Release, r.target.Namespace = name, namespace
	for _, unchecked := range b.declared.Unchecked {
		l.log.unchecked(record.GapNotInstalled, "%s", unchecked)
	}
	if r.traits = catalog.Installers[b.installer]; !r.traits.DefaultsNamespace {
		r.target.ContextNamespace = l.elsewhere
	}
	actor := record.Actor{Party: party, User: record.UserInstaller}
	if name != "" { // the manifests of "afterInstall" are no release
		actor.Release = r.key()
	}
	if r.proxy, err = proxy.Start(l.session.Config(actor), r.intercept); err != nil {
		return nil, err
	}
	l.atEnd(r.proxy.Close)
	r.target.Config = r.proxy.Config()
	r.setInstaller(ctx, b)

	needed := ordered.Add(nil, namespace, r.target.ContextNamespace, cmp.Or(r.target.StorageNamespace, namespace))
	if b.inline {
		needed = ordered.Add(needed, namespacesIn(b.objects)...)
	}
	for _, name := range needed {
		if r.traits.StoresRelease || !brings(b.objects, name) {
			err = errors.Join(err, l.session.ensureNamespace(ctx, name, name == l.plan.main.pattern))
		}
	}
	if err != nil {
		return nil, err
	}
	if err := r.render(ctx, b); err != nil {
		return nil, err
	}
	return r, r.refuseExisting(ctx)
}

// render renders a bundle for the cluster as it is, with stand-ins for the CRDs that it lacks.
func (r *release) render(ctx context.Context, b *bundle) error {
	l := r.lifecycle
	r.bundle, r.superseded = b, r.target.Rendered
	r.target.Chart, r.target.Values, r.target.Upgrade = b.Chart, b.Values, r.superseded != nil && !r.traits.RendersOffline
	// A chart may render more once it finds a stand-in in .Capabilities.
	for again := true; again; {
		set := b.objects
		var err error
		if b.Chart != nil {
			if set, err = r.renderChart(ctx); err != nil {
				return err
			}
		}
		r.learnSecrets(set)
		if tracker, ok := r.installer.(install.Tracker); ok {
			set = tracker.Track(set, r.target.Namespace)
		}
		if err := l.take(ctx, l.plan.footprintOf(set, r.target.Namespace, l.cluster)); err != nil {
			return err
		}
		r.setRendered(set)
		if again, err = l.standIns.ahead(ctx, set, r.traits); err != nil {
			return err
		}
	}
	if err := l.standInParts(ctx, r.target.Rendered); err != nil {
		return err
	}
	l.helmReleases.followIfAny(ctx, r.target.Rendered)
	r.dropped = r.target.Rendered.Dropped
	r.noteScopes()
	for _, namespace := range namespacesIn(r.target.Rendered) {
		if r.party == record.PartyNeighbour && brings(r.target.Rendered, namespace) {
			continue // meeting the first release's is its purpose
		}
		if err := l.session.awaitFree(ctx, namespace); err != nil {
			return err
		}
	}
	return nil
}

// renderChart renders once there is a stand-in for each type that the chart asks the cluster about.
func (r *release) renderChart(ctx context.Context) (*manifest.Set, error) {
	l, config := r.lifecycle, r.lifecycle.session.Config(asHarness)
	served, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return nil, err
	}
	crds, err := r.target.CRDs()
	if err != nil {
		return nil, err
	}
	if r.traits.RendersOffline {
		config = nil
	}
	inCRDs, wanted := standin.DefinedKinds(crds.Docs), r.bundle.wanted
	set := cmp.Or(r.bundle.objects, crds)
	for {
		if len(wanted) > 0 && l.standIns.wanted() {
			if err := l.take(ctx, footprint{groups: groupsOf(wanted)}); err != nil {
				return nil, err
			} else if err := l.standIns.forTypes(ctx, wanted, set); err != nil {
				return nil, err
			}
		}
		rendered, absent, err := r.target.Render(config, memory.NewMemCacheClient(served))
		tried := wanted
		set, wanted = cmp.Or(rendered, set), nil
		for _, gvk := range absent {
			if _, comes := inCRDs[gvk.GroupKind()]; comes {
				continue
			} else if slices.Contains(tried, gvk) {
				return nil, r.target.Unserved(gvk)
			}
			wanted = append(wanted, gvk)
		}
		if len(wanted) == 0 {
			return rendered, err
		}
	}
}

func (r *release) key() string {
	return (&record.Release{Name: r.target.Release.Release, Namespace: r.target.Namespace}).Key()
}

// phase returns a phase that acts on the release.
func (r *release) phase(name record.PhaseName) record.Phase {
	if r.id == underTest {
		return record.Phase{Name: name}
	}
	return record.Phase{Name: name, Release: r.target.Release.Release, Namespace: r.target.Namespace}
}

// history returns the release's objects, and those that only its older version had.
func (r *release) history() *manifest.Set {
	if r.superseded == nil {
		return r.target.Rendered
	}
	set := &manifest.Set{Docs: slices.Clone(r.target.Rendered.Docs), Files: maps.Clone(r.superseded.Files)}
	maps.Copy(set.Files, r.target.Rendered.Files)
	current := map[record.Ref]bool{}
	for _, doc := range set.Docs {
		current[kube.RefOf(doc.Unstructured)] = true
	}
	for _, doc := range r.superseded.Docs {
		if !current[kube.RefOf(doc.Unstructured)] {
			if set.Files[doc.Source.File] != r.superseded.Files[doc.Source.File] {
				doc.Source.Line = 0 // the file has changed since
			}
			set.Docs = append(set.Docs, doc)
		}
	}
	return set
}

// noteScopes learns which of a release's kinds are namespaced, while their CRDs are there.
func (r *release) noteScopes() {
	r.scopes = standin.DefinedKinds(r.target.Rendered.Docs)
	for kind, resource := range r.lifecycle.cluster.observer.Resources() {
		r.scopes[kind] = resource.Namespaced
	}
}

// namespaced takes a kind that nobody defined for cluster-scoped, which draws no finding.
func (r *release) namespaced(kind schema.GroupKind) bool {
	if resource := r.lifecycle.cluster.observer.Resource(kind); resource != nil {
		return resource.Namespaced
	}
	return r.scopes[kind]
}

// hooks returns the release's hook Jobs and Pods for events, in the order in which they run.
func (r *release) hooks(events ...string) []manifest.Doc {
	var docs []manifest.Doc
	for _, event := range events {
		for _, doc := range r.rendered().Docs {
			if doc.Hook.On(event) && kube.IsAwaitedHook(doc.Unstructured) {
				docs = append(docs, doc)
			}
		}
	}
	return docs
}

// releaseID is what steps call a release. Its name will not do: a reinstall uses that again.
type releaseID string

// underTest is the release that the scenario is about.
const underTest releaseID = "under test"

// releases are those that a lifecycle has opened, in that order.
type releases struct {
	mu   sync.Mutex
	list []*release
}

func (rs *releases) add(id releaseID, r *release) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	r.id, rs.list = id, append(rs.list, r)
}

func (rs *releases) all() []*release {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	return slices.Clone(rs.list)
}

// judged returns the release under test and the others of its stack.
func (rs *releases) judged() []*release {
	return slices.DeleteFunc(rs.all(), func(r *release) bool { return r.party != record.PartyRelease })
}

// get returns a release, or nil if it was never opened.
func (rs *releases) get(id releaseID) *release {
	for _, r := range rs.all() {
		if r.id == id {
			return r
		}
	}
	return nil
}

// renders reports whether the release has an object of a kind and name.
func (r *release) renders(ref record.Ref) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.ContainsFunc(r.target.Rendered.Docs, func(doc manifest.Doc) bool {
		return kube.ObjectKind(doc.Unstructured) == kube.KindOf(ref) && doc.GetName() == ref.Name
	})
}
