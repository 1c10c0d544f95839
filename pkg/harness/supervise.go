package harness

import (
	"context"
	"fmt"
	"time"

	"github.com/lifecycle/lifecycle/internal/install"
	"github.com/lifecycle/lifecycle/internal/kube"
	"github.com/lifecycle/lifecycle/internal/manifest"
	"github.com/lifecycle/lifecycle/internal/observe"
	"github.com/lifecycle/lifecycle/internal/proxy"
	"github.com/lifecycle/lifecycle/internal/stall"
	"github.com/lifecycle/lifecycle/pkg/record"
)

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
		if r.isHelm() && kube.Awaited(found.Object.Live) {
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
