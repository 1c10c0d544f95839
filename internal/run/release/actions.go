package release

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/plan/manifest"
	"github.com/lifecycle/lifecycle/internal/record/observe"
	"github.com/lifecycle/lifecycle/internal/record/stall"
	"github.com/lifecycle/lifecycle/internal/run/guard"
	"github.com/lifecycle/lifecycle/internal/run/install"
	"github.com/lifecycle/lifecycle/internal/run/session"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// Install installs the release. If the wait for it is ended early, Install records the cause in phase.Stop.
func (r *Release) Install(ctx context.Context, phase *record.Phase) error {
	return r.deploy(ctx, phase, "install", r.Installer.Install)
}

// Upgrade upgrades the release to the bundle that was rendered last.
func (r *Release) Upgrade(ctx context.Context, phase *record.Phase) error {
	return r.deploy(ctx, phase, "upgrade", r.Installer.Upgrade)
}

// Rollback rolls back to the previous revision. The installer must be an install.Rollbacker.
func (r *Release) Rollback(ctx context.Context, phase *record.Phase) error {
	return r.supervise(ctx, phase, "rollback", func(ctx context.Context) error {
		return r.Installer.(install.Rollbacker).Rollback(ctx, r.target)
	})
}

// Uninstall uninstalls the release, even if its install failed.
func (r *Release) Uninstall(ctx context.Context, phase *record.Phase) error {
	return r.supervise(ctx, phase, "delete", func(ctx context.Context) error { return r.Installer.Uninstall(ctx, r.target) })
}

// Action is one of a release's methods Install, Upgrade, Rollback and Uninstall.
type Action func(context.Context, *record.Phase) error

// DeployInPhase runs an install, an upgrade or a rollback as a recorded phase, and sets Deployed. The phase lasts until the
// pods have started and made their first requests.
func (r *Release) DeployInPhase(ctx context.Context, phase record.Phase, action Action) {
	r.Deployed = r.session.Log.RunPhase(phase, func(phase *record.Phase) error {
		err := action(ctx, phase)
		if err == nil {
			r.session.WaitForIdle(ctx)
			r.afterDeploy(ctx)
		}
		return err
	})
}

// deploy installs or upgrades, and then replaces our rendering of the release with the installer's own.
func (r *Release) deploy(
	ctx context.Context, phase *record.Phase, action string, call func(context.Context, install.Target) (*manifest.Set, error),
) error {
	return r.supervise(ctx, phase, action, func(ctx context.Context) error {
		set, err := call(ctx, r.target)
		if unreadable, ok := errors.AsType[install.UnreadableError](err); ok {
			phase.Unreadable = unreadable.Object
		}
		if unserved, ok := errors.AsType[install.UnservedKindError](err); ok {
			phase.Unserved = unserved.Object
		}
		if set != nil && (err == nil || action == "install") { // a failed upgrade may have stored nothing new
			r.setRendered(set)
			r.rememberNamespacedKinds()
		}
		return err
	})
}

// supervise runs one operation of the installer, and cancels it once what it waits for can no longer happen. action has the
// values of Progress.Action.
func (r *Release) supervise(parent context.Context, phase *record.Phase, action string, call func(context.Context) error) error {
	r.mu.Lock()
	r.progress = Progress{Action: action}
	r.mu.Unlock()
	detector := &stall.Detector{
		Party:              r.Party,
		Release:            r.Key(),
		Since:              time.Now(),
		WaitsForReadiness:  action != "delete" && !r.target.Install.NoWait,
		WaitsForDeletion:   action == "delete" && r.target.Uninstall.Wait,
		WaitsForJobs:       r.Traits.Reconciles,
		WaitsForAllObjects: r.Traits.Reconciles && !r.Traits.WaitsForHealth,
		ExistingCluster:    guard.IsUserOwned(r.session.Cluster),
	}
	ctx, cancel := context.WithCancelCause(parent)
	defer cancel(nil)
	// Helm's requests take no context, so only closing the proxy stops them.
	unregister := context.AfterFunc(parent, r.proxy.Close)
	defer unregister()
	stopWatching := session.Background(parent, func(ctx context.Context) {
		if err := r.watchForStall(ctx, detector, phase); err != nil {
			cancel(err)
		}
	})
	defer stopWatching()
	return r.session.WatchImagePulls(parent, detector, func() error { return call(ctx) })
}

// watchForStall returns an error once the installer's wait can no longer succeed, and records the cause in the phase. It
// returns nil when ctx ends.
func (r *Release) watchForStall(ctx context.Context, detector *stall.Detector, phase *record.Phase) error {
	var found *stall.Stall
	waitingFor := r.session.Log.WaitReporter()
	stalled := r.session.Await(ctx, session.Forever, func(view *observe.View) bool {
		waitingFor(detector.DescribeWait(view))
		found = detector.FindStall(view)
		return found != nil
	})
	if !stalled {
		return nil
	}
	phase.Stop = &record.Stop{Object: found.Object.Ref, Cause: found.Cause}
	if r.Traits.RunsHooks && !r.Traits.AppliesWithoutHelm && kube.IsAwaitedHook(found.Object.Live) {
		// Helm gets some time to apply the hook's delete policy. Its watch on the hook may not be open yet, so the failure
		// is reported to it repeatedly.
		const timeForHelm = 10 * time.Second
		r.session.Await(ctx, timeForHelm, func(*observe.View) bool {
			r.FailHook(found.Object, "lifecycle stopped waiting for it")
			return false
		})
	}
	return fmt.Errorf("stopped waiting for %s: %s", found.Object, found.Cause)
}

// FailHook makes Helm's watch report that a hook has failed. The hook itself is not changed on the cluster.
func (r *Release) FailHook(hook *observe.Object, reason string) { r.proxy.Fail(hook.Live, reason) }
