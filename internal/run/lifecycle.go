package run

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/lifecycle/lifecycle/internal/cluster"
	"github.com/lifecycle/lifecycle/internal/cluster/pool"
	"github.com/lifecycle/lifecycle/internal/plan"
	"github.com/lifecycle/lifecycle/internal/record/observe"
	"github.com/lifecycle/lifecycle/internal/run/addons"
	"github.com/lifecycle/lifecycle/internal/run/cleanup"
	"github.com/lifecycle/lifecycle/internal/run/guard"
	"github.com/lifecycle/lifecycle/internal/run/images"
	"github.com/lifecycle/lifecycle/internal/run/provoke"
	"github.com/lifecycle/lifecycle/internal/run/release"
	"github.com/lifecycle/lifecycle/internal/run/script"
	"github.com/lifecycle/lifecycle/internal/run/session"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// lifecycle is one install and uninstall of a plan. Steps see it as a script.Lifecycle.
type lifecycle struct {
	plan       *plan.Plan
	namespaces *plan.Namespaces
	options    cluster.Options
	cluster    *testCluster
	lease      *pool.Lease[*testCluster]
	session    *session.Session
	cleanup    *cleanup.Cleanup
	// failedCleanups is the Runner's list, which all its lifecycles share.
	failedCleanups *errorList

	releases    release.List
	environment release.Environment
	// provocations are those that act throughout the lifecycle.
	provocations []provoke.Provocation
	images       *images.Replacer
	standInCRDs  *provoke.StandInCRDs
	addOns       *addons.StandIns
	helmReleases *helmController
	user         *user
	// deferred holds the functions to call when the current script ends.
	deferred []func()
}

func (run *planRun) beginLifecycle(
	ctx context.Context, lease *pool.Lease[*testCluster], name record.Probe, provocations []provoke.Provocation,
) (*lifecycle, error) {
	options := run.runner.options
	l := &lifecycle{
		plan:           run.plan,
		namespaces:     run.plan.NewNamespaces(),
		options:        options.Cluster,
		cluster:        lease.Cluster(),
		lease:          lease,
		failedCleanups: &run.runner.failedCleanups,
		provocations:   provocations,
		images:         images.NewReplacer(run.plan.Scenario.Images, options.Cluster.PullNever, &run.runner.imageUsage),
	}
	log := &session.Log{
		Scenario: run.plan.Scenario.Name,
		Probe:    name,
		Secrets:  run.secrets,
		Debug:    options.Cluster.Debug,
		Progress: options.Progress,
		Waiting:  options.Waiting,
	}
	scope := observe.Scope{Namespaces: l.namespaces.All(l.runsAlone()), Random: l.namespaces.Random(), Everything: l.runsAlone()}
	var err error
	if l.session, l.cleanup, err = l.cluster.beginSession(ctx, scope, log); err != nil {
		return nil, err
	}
	l.session.Timeout = options.Timeout
	l.addOns = addons.New(l, &run.runner.missingKinds)
	l.environment = release.Environment{
		Session:       l.session,
		Namespaces:    l.namespaces,
		Helm:          run.runner.helm,
		TempDir:       l.cluster.dir.Path,
		Interceptors:  l.interceptorsFor,
		ReplaceImages: l.images.Intercept,
		AfterDeploy:   l.addOns.AwaitControllers,
	}
	l.standInCRDs = provoke.NewStandInCRDs(l)
	l.helmReleases = newHelmController(l)
	l.user = newUser(l)
	return l, nil
}

func (l *lifecycle) Session() *session.Session { return l.session }

func (l *lifecycle) Plan() *plan.Plan { return l.plan }

func (l *lifecycle) Namespaces() *plan.Namespaces { return l.namespaces }

func (l *lifecycle) Releases() *release.List { return &l.releases }

func (l *lifecycle) StandInCRDs() *provoke.StandInCRDs { return l.standInCRDs }

func (l *lifecycle) AwaitHelmReleases(ctx context.Context) { l.helmReleases.awaitIdle(ctx) }

func (l *lifecycle) AwaitStandIns(ctx context.Context) { l.addOns.AwaitControllers(ctx) }

func (l *lifecycle) RunAfterInstall(ctx context.Context) error { return l.user.runAfterInstall(ctx) }

func (l *lifecycle) DeleteUserObjects(ctx context.Context) error { return l.user.deleteObjects(ctx) }

func (l *lifecycle) Defer(stop func()) { l.deferred = append(l.deferred, stop) }

// run runs a step, and then calls the functions that it deferred, the last one first.
func (l *lifecycle) run(ctx context.Context, step script.Step) error {
	err := step(ctx, l)
	for _, stop := range slices.Backward(l.deferred) {
		stop()
	}
	l.deferred = nil
	return cmp.Or(err, l.addOns.Err())
}

// runsAlone reports whether the lifecycle has the cluster to itself.
func (l *lifecycle) runsAlone() bool { return l.lease.Footprint().Exclusive }

func (l *lifecycle) Reserve(ctx context.Context, more pool.Footprint) error {
	if l.runsAlone() {
		return nil
	}
	if err := l.lease.Extend(ctx, more); err != nil {
		return err
	}
	if l.session.ExtendScope(more.Objects, more.Groups) { // the cluster itself has some of that, and others rely on it
		return pool.ErrNeedsExclusiveCluster
	}
	return nil
}

// end stops all that the lifecycle started. An existing cluster is cleaned up at once. On a disposable one the cleanup
// is left to the next lifecycle, since there may be none.
func (l *lifecycle) end(ctx context.Context) {
	l.helmReleases.stop()
	l.session.Undo()
	isExisting := guard.IsUserOwned(l.cluster)
	switch {
	case l.options.Keep && (isExisting || !l.runsAlone()):
		l.session.End()
	case isExisting:
		l.cleanUpNow(ctx)
	default:
		l.cluster.cleanUpLater(l.cleanup)
	}
}

func (l *lifecycle) cleanUpNow(ctx context.Context) {
	ctx, cancel := session.WithGracePeriod(ctx, session.TimeAfterSignal)
	defer cancel()
	if err := l.cleanup.Run(ctx); err != nil {
		l.failedCleanups.add(fmt.Errorf("%s: %w", l.plan.Scenario.Name, err))
	} else if err := l.cleanup.CheckClusterUnchanged(); err != nil {
		_, _ = fmt.Fprintln(l.options.Notices, err)
	}
	for o, reason := range l.cleanup.Spared {
		_, _ = fmt.Fprintf(l.options.Notices, "Left %s, since %s\n", o, reason)
	}
}
