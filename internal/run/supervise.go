package run

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/lifecycle/lifecycle/internal/cluster/proxy"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/plan/manifest"
	"github.com/lifecycle/lifecycle/internal/record/observe"
	"github.com/lifecycle/lifecycle/internal/record/stall"
	"github.com/lifecycle/lifecycle/internal/run/install"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// call is how far one call of the installer has come.
type call struct {
	// action is such as "install" or "delete", as in the names of hooks.
	action string
	// hooks counts the hook Jobs and Pods created.
	hooks int
	// wrote is set once an ordinary object was written.
	wrote bool
	// intercept, if set, is a probe's say in each request.
	intercept func(proxy.Call, call) error
}

// deployment is an installer's Install or Upgrade.
type deployment func(context.Context, install.Target) (*manifest.Set, error)

// deployPhase deploys as a phase of its own, in which the pods get going too. The fault may be nil.
func (r *release) deployPhase(ctx context.Context, phase record.Phase, action deployment, inject fault) {
	r.deployed = r.lifecycle.log.phase(phase, func(p *record.Phase) error {
		if inject != nil {
			defer inject(r, p)()
		}
		err := r.deploy(ctx, p, action)
		if err == nil {
			r.lifecycle.session.awaitCalm(ctx)
		}
		return err
	})
}

// deploy installs or upgrades.
func (r *release) deploy(ctx context.Context, p *record.Phase, action deployment) error {
	name := kube.HookAction(p.Name)
	return r.supervise(ctx, p, name, func(ctx context.Context) error {
		set, err := action(ctx, r.target)
		if unreadable, ok := errors.AsType[install.UnreadableError](err); ok {
			p.Unreadable = unreadable.Object
		}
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
	r.call = call{action: action, intercept: r.call.intercept}
	r.mu.Unlock()
	detector := stall.Detector{
		Party: r.party, Release: r.key(), Since: time.Now(), Jobs: r.traits.Reconciles, Everything: r.traits.Reconciles && !r.traits.WaitsForHealth, Existing: !l.cluster.disposable(),
		Readiness: action != "delete" && !r.target.Install.NoWait, Deletion: action == "delete" && r.target.Uninstall.Wait,
	}
	ctx, cancel := context.WithCancelCause(parent)
	defer cancel(nil)
	// Helm's requests take no context, so only the proxy's end stops them.
	defer context.AfterFunc(parent, r.proxy.Close)()
	defer background(parent, func(watching context.Context) {
		var found *stall.Stall
		tell := l.log.teller()
		if !l.session.await(watching, forever, func(v *observe.View) bool {
			tell(detector.Wait(v))
			found = detector.Look(v)
			return found != nil
		}) {
			return
		}
		p.Stop = &record.Stop{Object: found.Object.Ref, Cause: found.Cause}
		if r.traits.RunsHooks && !r.traits.AppliesWithoutHelm && kube.IsAwaitedHook(found.Object.Live) {
			r.failHook(watching, found.Object)
		}
		cancel(fmt.Errorf("stopped waiting for %s: %s", found.Object, found.Cause))
	})()
	return l.session.mindPulls(parent, &detector, func() error { return run(ctx) })
}

// failHook has Helm take a hook for failed, and gives it time to act on that.
func (r *release) failHook(ctx context.Context, hook *observe.Object) {
	const helmsTurn = 10 * time.Second
	r.lifecycle.session.await(ctx, helmsTurn, func(*observe.View) bool {
		r.proxy.Fail(hook.Live, stoppedEarly) // again, in case its watch was not yet open
		return false
	})
}

// intercept is what the proxy does with each request of a release's installer.
func (r *release) intercept(ctx context.Context, c proxy.Call) error {
	r.mu.Lock()
	before, rendered := r.call, r.target.Rendered
	isHook := c.Object != nil && kube.IsAwaitedHook(c.Object) && c.Object.GetUID() == ""
	if isHook {
		r.call.hooks++
	} else if isWrite(c) && !isBookkeeping(c) && (c.Object == nil || kube.HookOf(c.Object) == nil) && c.Resource != "customresourcedefinitions" {
		r.call.wrote = r.call.wrote || c.Verb != "delete" || before.action == "delete"
	}
	r.mu.Unlock()

	if c.Verb == "delete" && (c.Resource == "jobs" || c.Resource == "pods" || c.Resource == "namespaces") {
		_ = r.lifecycle.session.drainLogs(ctx) // a log that is lost says so itself
	}
	if err := r.lifecycle.session.guard.Intercept(ctx, c); err != nil {
		return err
	}
	if before.intercept != nil {
		if err := before.intercept(c, before); err != nil {
			return err
		}
	}
	if c.Object != nil && c.Resource != "secrets" && c.Resource != "configmaps" && c.Resource != "customresourcedefinitions" {
		r.lifecycle.images.replace(c.Object.Object)
	}
	switch {
	case isHook:
		err := r.lifecycle.standIns.forRoles(ctx, c.Object, rendered, r.lifecycle.script.onlyRenderedTypes)
		if err == nil && r.party == record.PartyRelease {
			err = r.furnish(ctx, c.Object, rendered, before.action)
		}
		return err
	case c.Path == "/apis" && before.action != "" && r.traits.RunsHooks:
		return r.lifecycle.standIns.forHooks(ctx, before, rendered)
	}
	return nil
}

// fault has something go wrong in a phase of a release, until the returned function is called.
type fault func(*release, *record.Phase) (done func())

// injectFault lets a probe refuse or change the installer's requests until the
// returned function is called, which sets Phase.Staged if it refused any.
func (r *release) injectFault(p *record.Phase, refuse func(proxy.Call, call) error) (done func()) {
	var refused atomic.Bool
	set := func(intercept func(proxy.Call, call) error) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.call.intercept = intercept
	}
	set(func(c proxy.Call, progress call) error {
		err := refuse(c, progress)
		if err != nil {
			refused.Store(true)
		}
		return err
	})
	return func() {
		set(nil)
		p.Staged = p.Staged || refused.Load()
	}
}

// cutOffAfter lets some hooks run, and then refuses all that Helm writes, as if it had been killed.
func cutOffAfter(hooks int) fault {
	return func(r *release, p *record.Phase) (done func()) {
		return r.injectFault(p, func(c proxy.Call, progress call) error {
			if isWrite(c) && progress.hooks >= hooks {
				return fmt.Errorf("interrupted by the %s probe", r.lifecycle.log.probe)
			}
			return nil
		})
	}
}

func isWrite(c proxy.Call) bool { return c.IsResourceRequest && kube.IsWriteVerb(c.Verb) }

// isBookkeeping reports whether a call is about Helm's own record of the release.
func isBookkeeping(c proxy.Call) bool {
	if c.Resource != "secrets" {
		return false
	}
	// Helm's typed client may send protobuf, which the proxy leaves unread.
	if c.Object == nil {
		return c.Verb == "create" || strings.HasPrefix(c.Name, "sh.helm.release.")
	}
	return strings.HasPrefix(c.Object.GetName(), "sh.helm.release.")
}

// accountOf returns the name of the ServiceAccount that a workload's pods run as.
func accountOf(workload *unstructured.Unstructured) string {
	return kube.ServiceAccountOf("", &kube.PodTemplate(workload).Spec).Name
}
