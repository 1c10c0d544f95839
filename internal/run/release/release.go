// Package release manages one release on a cluster: its installer, the proxy that the installer goes through, and its
// rendered objects.
package release

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/lifecycle/lifecycle/internal/cluster/proxy"
	"github.com/lifecycle/lifecycle/internal/model/catalog"
	"github.com/lifecycle/lifecycle/internal/plan"
	"github.com/lifecycle/lifecycle/internal/plan/chart"
	"github.com/lifecycle/lifecycle/internal/plan/manifest"
	"github.com/lifecycle/lifecycle/internal/run/guard"
	"github.com/lifecycle/lifecycle/internal/run/install"
	"github.com/lifecycle/lifecycle/internal/run/session"
	"github.com/lifecycle/lifecycle/internal/sys/ordered"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// ID identifies a release within a lifecycle. The release's name cannot do that, since a reinstall uses the same name again.
type ID string

// Main is the ID of the release that the scenario is about.
const Main ID = "main"

// Spec says which release to open.
type Spec struct {
	ID     ID
	Bundle *plan.Bundle
	Party  record.Party
	// Name is "" for the objects of an "afterInstall" entry, which are not a release to the user.
	Name      string
	Namespace string
	// DeclaredBy is the HelmRelease that declares this release, if another release created that HelmRelease.
	DeclaredBy record.Ref
}

// Environment is what all releases of a lifecycle have in common.
type Environment struct {
	Session    *session.Session
	Namespaces *plan.Namespaces
	Helm       Helm
	// TempDir is where a Helm program keeps its files.
	TempDir string
	// Interceptors returns further interceptors for a release's proxy. They see each request after the guard and any fault.
	Interceptors func(*Release) []proxy.Interceptor
	// AfterDeploy is the last wait of a successful install, upgrade or rollback.
	AfterDeploy func(context.Context)
	// ReplaceImages is the only one of them that also sees the requests of "helm test".
	ReplaceImages proxy.Interceptor
}

// Release is a chart or a set of manifests that is being installed on a cluster. Its Bundle is the one that was rendered
// last.
type Release struct {
	Spec
	// SourceDir is the folder of the bundle that it was opened with. Unlike Bundle, it may be read from any goroutine.
	SourceDir string
	Installer install.Installer
	Traits    record.Traits
	// Deployed is set if its last install, upgrade or rollback succeeded.
	Deployed bool

	session *session.Session
	target  install.Target
	proxy   *proxy.Proxy
	// afterDeploy is that of the Environment.
	afterDeploy func(context.Context)
	// rendersWithHelm4 is set if the installer applies our rendering, and the user chose Helm 4 for that.
	rendersWithHelm4 bool
	// replaceImages is Environment.ReplaceImages.
	replaceImages proxy.Interceptor
	// superseded is the rendering before the last upgrade, or nil.
	superseded *manifest.Set
	// dropped are the rendered objects that Helm does not store.
	dropped []manifest.Doc
	// namespacedKinds remembers which kinds are namespaced, for when their CRDs are gone.
	namespacedKinds map[schema.GroupKind]bool

	// mu guards what the proxy's goroutines use: progress, fault and target.Rendered.
	mu       sync.Mutex
	progress Progress
	fault    proxy.Interceptor
}

// Open starts a release's proxy, chooses its installer and creates its namespaces. Call Render before installing the
// release.
func Open(ctx context.Context, env Environment, spec Spec) (*Release, error) {
	s, b := env.Session, spec.Bundle
	r := &Release{Spec: spec, SourceDir: b.SourceDir, Traits: catalog.Installers[b.Installer], session: s}
	r.replaceImages = env.ReplaceImages
	r.afterDeploy = env.AfterDeploy
	r.target = install.Target{
		Release:          chart.Release{Release: spec.Name, Namespace: spec.Namespace, RenderTimeout: s.Timeout},
		ContextNamespace: spec.Namespace,
		Timeout:          s.Timeout,
		Install:          b.Install,
		Uninstall:        b.Uninstall,
		Debug:            s.Log.Debug,
	}
	if !r.Traits.DefaultsNamespace {
		r.target.ContextNamespace = env.Namespaces.Spare
	}
	if b.Inline {
		r.target.Install.NoWait = true // a PVC may wait for a pod that never comes
	}
	for _, gap := range b.Declared.Gaps {
		s.Log.AddGap(gap)
	}
	if err := r.startProxy(env.Interceptors(r)); err != nil {
		return nil, err
	}
	r.Installer = r.newInstaller(ctx, env)
	return r, r.ensureNamespaces(ctx, env.Namespaces)
}

func (r *Release) startProxy(more []proxy.Interceptor) (err error) {
	actor := record.Actor{Party: r.Party, User: record.UserInstaller}
	if r.Name != "" {
		actor.Release = r.Key()
	}
	first := []proxy.Interceptor{r.readLogsBeforeDeletion, r.session.Guard.Intercept, r.applyFault}
	// Progress is tracked last, so that the others see it as it was before the request.
	interceptors := slices.Concat(first, more, []proxy.Interceptor{r.trackProgress})
	if r.proxy, err = proxy.Start(r.session.Config(actor), interceptors...); err != nil {
		return err
	}
	r.session.AtEnd(r.proxy.Close)
	r.target.Config = r.proxy.Config()
	return nil
}

func (r *Release) ensureNamespaces(ctx context.Context, namespaces *plan.Namespaces) error {
	needed := ordered.Add(nil, r.Namespace, r.target.ContextNamespace, cmp.Or(r.target.StorageNamespace, r.Namespace))
	// The scenario's "objects" may name any namespace, and so may the objects beside a declaration.
	if r.Bundle.Inline || r.Bundle.Declared.Plain != nil && r.Bundle.Installer == catalog.Apply {
		needed = ordered.Add(needed, plan.NamespacesIn(r.Bundle.Objects)...)
	}
	var errs []error
	for _, name := range needed {
		// Helm needs the namespace for its own record, even if the chart has it too.
		if r.Traits.StoresRelease || !plan.CreatesNamespace(r.Bundle.Objects, name) {
			errs = append(errs, r.session.EnsureNamespace(ctx, name, namespaces.IsNamedByUser(name)))
		}
	}
	return errors.Join(errs...)
}

// Key returns the release's record.Release.Key.
func (r *Release) Key() string { return (&record.Release{Name: r.Name, Namespace: r.Namespace}).Key() }

// NewPhase returns a phase that acts on the release.
func (r *Release) NewPhase(name record.PhaseName) record.Phase {
	if r.ID == Main {
		return record.Phase{Name: name}
	}
	return record.Phase{Name: name, Release: r.Name, Namespace: r.Namespace}
}

// CheckExistingCluster returns a guard.ConflictError if the release could take over an object that the lifecycle did not
// create.
func (r *Release) CheckExistingCluster(ctx context.Context) error {
	checked := guard.Release{Name: r.Name, Namespace: r.Namespace, DefaultNamespace: r.target.ContextNamespace}
	if r.Traits.StoresRelease {
		checked.StorageNamespace = cmp.Or(r.target.StorageNamespace, r.Namespace)
	}
	if argo, ok := r.Installer.(*install.ArgoCD); ok {
		checked.Application = argo.Application
	}
	for _, doc := range r.Rendered().Docs {
		if !doc.FromCRDs || install.OverwritesCRDs(r.Installer) {
			checked.Objects = append(checked.Objects, doc.Unstructured)
		}
	}
	return r.session.Guard.CheckInstall(ctx, checked)
}
