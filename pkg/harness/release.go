package harness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/discovery/cached/memory"

	"github.com/lifecycle/lifecycle/internal/install"
	"github.com/lifecycle/lifecycle/internal/manifest"
	"github.com/lifecycle/lifecycle/internal/observe"
	"github.com/lifecycle/lifecycle/internal/proxy"
	"github.com/lifecycle/lifecycle/internal/stall"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// release is a bundle on the cluster, with the proxy that its installer goes through.
type release struct {
	lifecycle *lifecycle
	bundle    *bundle
	party     record.Party
	installer install.Installer
	target    install.Target
	proxy     *proxy.Proxy
	// superseded is what was rendered before an upgrade.
	superseded *manifest.Set
	scopes     map[schema.GroupKind]bool

	// mu guards what the proxy's goroutines use: call, and target.Rendered.
	mu   sync.Mutex
	call call
}

// call is how far one call of the installer has come.
type call struct {
	// action is "install", "upgrade" or "delete", as in the names of hooks.
	action string
	// hooks counts the hook Jobs and Pods created.
	hooks int
	// wrote is set once an ordinary object was written.
	wrote bool
	// stage, if set, is a probe's own step in the proxy.
	stage func(proxy.Call, call) error
}

func (r *release) isHelm() bool {
	_, applies := r.installer.(*install.Apply)
	return !applies
}

func (r *release) setRendered(set *manifest.Set) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.target.Rendered = set
}

// openRelease makes a bundle ready to install: its namespace, its proxy and its rendering.
func (l *lifecycle) openRelease(ctx context.Context, b *bundle, party record.Party, name, namespace string) (r *release, err error) {
	r = &release{lifecycle: l, party: party, installer: install.SDK{}}
	r.target = install.Target{ContextNamespace: namespace, Timeout: l.options.Timeout, Debug: l.options.Debug}
	r.target.Release.Release, r.target.Namespace = name, namespace
	underTest := party == record.PartyRelease || party == record.PartyNeighbour
	if underTest {
		r.target.Install, r.target.Uninstall = l.plan.scenario.Install, l.plan.scenario.Uninstall
	}
	switch {
	case b.Chart == nil:
		r.installer = &install.Apply{}
	case underTest && l.plan.installer() == "template":
		r.installer, r.target.ContextNamespace = &install.Apply{}, l.elsewhere
	case l.program != nil:
		r.installer = &install.Program{Path: l.program.Path, Dir: l.stage.dir.Path}
	}
	if r.proxy, err = proxy.Start(l.session.Config(party, record.UserInstaller), r.step); err != nil {
		return nil, err
	}
	l.undo = append(l.undo, r.proxy.Close)
	r.target.Config = r.proxy.Config()

	for _, name := range slices.Compact([]string{namespace, r.target.ContextNamespace}) {
		if r.isHelm() || !brings(b.objects, name) {
			err = errors.Join(err, l.ensureNamespace(ctx, name))
		}
	}
	if err != nil {
		return nil, err
	}
	if err := r.render(ctx, b); err != nil {
		return nil, err
	}
	if party == record.PartyNeighbour {
		return r, nil // meeting what is there is its purpose
	}
	return r, r.refuseExisting(ctx)
}

// render renders a bundle for the cluster as it is, with stand-ins for the CRDs that it lacks.
func (r *release) render(ctx context.Context, b *bundle) error {
	l := r.lifecycle
	r.bundle, r.superseded = b, r.target.Rendered
	r.target.Chart, r.target.Values = b.Chart, b.Values
	// A chart may render more once it finds a stand-in in .Capabilities.
	for again := true; again; {
		set := b.objects
		if b.Chart != nil {
			config := l.session.Config(record.PartyHarness, record.UserHarness)
			served, err := discovery.NewDiscoveryClientForConfig(config)
			if err != nil {
				return err
			}
			if set, err = r.target.Render(config, memory.NewMemCacheClient(served)); err != nil {
				return err
			}
		}
		if !l.alone && !confined(set, r.target.Namespace, l.stage.observer.Resources()) {
			return errNotAlone
		}
		r.setRendered(set)
		var err error
		if again, err = r.standInAhead(ctx); err != nil {
			return err
		}
	}
	r.noteScopes()
	for _, namespace := range namespacesIn(r.target.Rendered) {
		if err := l.awaitFree(ctx, namespace); err != nil {
			return err
		}
	}
	return nil
}

// refuseExisting keeps a run on someone's cluster from touching what it didn't create.
func (r *release) refuseExisting(ctx context.Context) error {
	l := r.lifecycle
	if !l.stage.existing() {
		return nil
	}
	refuse := func(what string) error {
		return inputError{fmt.Errorf("%s: %s is already on the cluster, and the run would change or delete it", l.plan.scenario.File, what)}
	}
	if r.isHelm() && r.superseded == nil {
		if exists, err := install.Exists(ctx, r.target); err != nil {
			return err
		} else if exists {
			return refuse(fmt.Sprintf("the release %s in the namespace %s", r.target.Release.Release, r.target.Namespace))
		}
	}
	view := l.session.View()
	for _, doc := range r.target.Rendered.Docs {
		resource := l.stage.observer.Resource(manifest.KindOf(doc.Unstructured))
		if resource == nil || doc.GetName() == "" || doc.FromCRDs && r.isHelm() { // Helm leaves a CRD that is there alone
			continue
		}
		namespace := ""
		if resource.Namespaced {
			namespace = cmp.Or(doc.GetNamespace(), r.target.ContextNamespace)
		}
		found, err := l.dynamic.Resource(resource.GVR()).Namespace(namespace).Get(ctx, doc.GetName(), metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			continue
		} else if err != nil {
			return fmt.Errorf("cannot tell whether %s is already there: %w", manifest.RefOf(doc.Unstructured), err)
		}
		if o := view.ByUID(string(found.GetUID())); o == nil || !o.Ours() {
			return refuse(manifest.RefOf(found).String())
		}
	}
	return nil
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
		current[manifest.RefOf(doc.Unstructured)] = true
	}
	for _, doc := range r.superseded.Docs {
		if !current[manifest.RefOf(doc.Unstructured)] {
			if set.Files[doc.Source.File] != r.superseded.Files[doc.Source.File] {
				doc.Source.Line = 0 // the file has changed since
			}
			set.Docs = append(set.Docs, doc)
		}
	}
	return set
}

// deploy installs or upgrades.
func (r *release) deploy(ctx context.Context, p *record.Phase, action func(context.Context, install.Target) (*manifest.Set, error)) error {
	name := "install"
	if p.Name == record.PhaseUpgrade {
		name = "upgrade"
	}
	return r.supervise(ctx, p, name, func(ctx context.Context) error {
		set, err := action(ctx, r.target)
		if set != nil && (err == nil || name == "install") { // a failed upgrade may have stored nothing new
			r.setRendered(set)
			r.noteScopes()
		}
		return err
	})
}

func (r *release) remove(ctx context.Context, p *record.Phase) error {
	return r.supervise(ctx, p, "delete", func(ctx context.Context) error { return r.installer.Uninstall(ctx, r.target) })
}

// stoppedEarly is the reason that Helm is given for a hook that we gave up on.
const stoppedEarly = "lifecycle stopped waiting for it"

// supervise makes a call of the installer, and ends its wait once that cannot succeed.
func (r *release) supervise(parent context.Context, p *record.Phase, action string, run func(context.Context) error) error {
	l := r.lifecycle
	r.mu.Lock()
	r.call = call{action: action, stage: r.call.stage}
	r.mu.Unlock()
	detector := stall.Detector{
		Party: r.party, Since: time.Now(), Existing: l.stage.existing(),
		Readiness: action != "delete" && !r.target.Install.NoWait, Deletion: action == "delete" && r.target.Uninstall.Wait,
	}
	ctx, cancel := context.WithCancelCause(parent)
	defer cancel(nil)
	// Helm's requests take no context, so only the proxy's end stops them.
	defer context.AfterFunc(parent, r.proxy.Close)()
	defer background(parent, func(watching context.Context) {
		var found *stall.Stall
		if !l.await(watching, forever, func(v *observe.View) bool { found = detector.Look(v); return found != nil }) {
			return
		}
		p.Stop = &record.Stop{Object: found.Object.Ref, Cause: found.Cause}
		if r.isHelm() && manifest.Awaited(found.Object.Live) {
			r.failHook(watching, found.Object)
		}
		cancel(fmt.Errorf("stopped waiting for %s: %s", found.Object, found.Cause))
	})()
	return run(ctx)
}

// failHook has Helm take a hook for failed, and gives it time to act on that.
func (r *release) failHook(ctx context.Context, hook *observe.Object) {
	const helmsTurn = 10 * time.Second
	r.lifecycle.await(ctx, helmsTurn, func(*observe.View) bool {
		r.proxy.Fail(hook.Live, stoppedEarly) // again, in case its watch was not yet open
		return false
	})
}
