// Package run takes scenarios through their lifecycles on a cluster, and has
// the recorder watch. Package harness is its public front.
//
// A lifecycle follows a script of steps. A probe is a file that returns further
// scripts, and a row in package catalog.
package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/client-go/rest"

	"github.com/lifecycle/lifecycle/internal/cluster"
	"github.com/lifecycle/lifecycle/internal/cluster/provide"
	"github.com/lifecycle/lifecycle/internal/cluster/proxy"
	"github.com/lifecycle/lifecycle/internal/model/catalog"
	"github.com/lifecycle/lifecycle/internal/plan/chart"
	"github.com/lifecycle/lifecycle/internal/record/redact"
	"github.com/lifecycle/lifecycle/internal/run/install"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// Options are those of package harness, which describes them.
type Options struct {
	Cluster     cluster.Options
	HelmBinary  string
	HelmVersion string
	Parallel    int
	Waiting     func(scenario, what string)
	Timeout     time.Duration
	Progress    func(scenario string, probe record.Probe, phase record.PhaseName)
}

// Runner runs scenarios on one cluster. It is safe for concurrent use.
type Runner struct {
	options Options
	// program is nil where the SDK installs.
	program *install.Program
	pool    *pool
	// debug is options.Cluster.Debug. It masks the secrets of the plans that are running.
	debug *redact.Writer
	// argoCD, if set, puts another in the place of our Argo CD, for a comparison with the real one.
	argoCD func(ours *install.ArgoCD) install.Installer
	// imageKeys says of each key of "images" whether it has matched.
	imageKeys sync.Map
}

// New returns a runner. It starts nothing; an error means bad options.
func New(options Options) (*Runner, error) {
	if options.Timeout < 0 {
		return nil, fmt.Errorf("--timeout %s: it must be positive", options.Timeout)
	}
	if !slices.Contains([]string{"", "3", "4"}, options.HelmVersion) {
		return nil, fmt.Errorf("--helm-version %s: it must be 3 or 4; for one release of Helm, give its program with --helm-binary", options.HelmVersion)
	} else if options.HelmVersion != "" && options.HelmBinary != "" {
		return nil, errors.New("give --helm-version or --helm-binary, not both")
	}
	if options.Parallel < 0 {
		return nil, fmt.Errorf("--parallel %d: it must be positive", options.Parallel)
	}
	options.Timeout = cmp.Or(options.Timeout, 5*time.Minute)
	if options.Waiting == nil {
		options.Waiting = func(string, string) {}
	}
	options.Cluster.Notices, options.Cluster.Debug = cmp.Or(options.Cluster.Notices, io.Discard), cmp.Or(options.Cluster.Debug, io.Discard)
	if err := provide.Validate(options.Cluster); err != nil {
		return nil, err
	}
	debug := redact.NewWriter(options.Cluster.Debug)
	options.Cluster.Debug = debug
	r := &Runner{options: options, debug: debug, pool: &pool{options: options.Cluster, parallel: options.Parallel}}
	if options.HelmBinary != "" {
		var err error
		if r.program, err = install.FindProgram(options.HelmBinary); err != nil {
			return nil, err
		}
	}
	return r, nil
}

// Start starts the cluster and the recorder.
func (r *Runner) Start(ctx context.Context) error {
	go proxy.Prepare()
	return r.pool.start(ctx)
}

// Config returns an administrator's credentials for the started cluster, or nil. From then on there is only that one.
func (r *Runner) Config() *rest.Config {
	if c := r.pool.current(); c != nil {
		r.pool.pin()
		return c.Config()
	}
	return nil
}

// Close ends the runs under way, and gives up the cluster.
func (r *Runner) Close() error {
	defer r.tellUnusedImages()
	return r.pool.close()
}

// Run records a plan's ordinary lifecycle, and those of its probes.
func (r *Runner) Run(ctx context.Context, plan *Plan) (*record.Recording, error) {
	ctx, leave, err := r.pool.enter(ctx)
	if err != nil {
		return nil, err
	}
	defer leave()
	secrets := secretsOf(plan.scenario)
	defer r.debug.Hide(secrets)()
	s := &series{runner: r, plan: plan, learnt: &learnt{secrets: secrets}}
	recording := s.newRecording(r.pool.current(), "")
	if recording.Skipped = plan.ruledOut(recording.Environment); recording.Skipped != "" {
		return recording, nil
	}
	steps := ordinaryScript(plan)
	steps.afterInstall = inOrder(ifDeployed(underTest, runCronJobs), steps.afterInstall)
	if recording, err = s.runLifecycle(ctx, "", steps); err != nil {
		return nil, secrets.MaskError(err)
	}
	if err := s.runProbes(ctx, recording); err != nil {
		return nil, secrets.MaskError(err)
	}
	recording.Policy = plan.scenario.Policy
	secrets.Mask(recording)
	return recording, nil
}

// series is the lifecycles of one run of a plan.
type series struct {
	runner *Runner
	plan   *Plan
	learnt *learnt
	// ofStack is set where the plan is for the probes of one release of a stack.
	ofStack bool
}

// learnt is what the lifecycles of a run find out, which may be under way at once.
type learnt struct {
	// secrets are gathered from all of them: one's templates and logs may hold
	// what only another put into a Secret.
	secrets *redact.Secrets
	// alone is set once one had to be run again with a cluster to itself.
	alone atomic.Bool
}

// inputError is a fault in the scenario that only the cluster could show.
type inputError struct{ error }

func (e inputError) Unwrap() error { return e.error }

// runLifecycle waits for the cluster, and records one lifecycle on it. The recording is yet to be masked.
func (s *series) runLifecycle(ctx context.Context, probe record.Probe, steps script) (*record.Recording, error) {
	needs := s.plan.footprint(s.runner.pool.current())
	needs.whole = needs.whole || s.learnt.alone.Load()
	r, err := s.attempt(ctx, probe, steps, needs)
	for tries := 1; ; tries++ {
		cramped, again := errors.AsType[crampedError](err)
		if !again {
			break
		}
		// A name that is made anew in each rendering cannot be had ahead.
		if needs = needs.with(cramped.needs); tries > 1 {
			needs = wholeCluster
		}
		if cramped.needs.whole && probe == "" {
			s.learnt.alone.Store(true)
		}
		r, err = s.attempt(ctx, probe, steps, needs)
	}
	switch {
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case errors.As(err, &inputError{}) || errors.As(err, &chart.RenderError{}):
		return nil, err
	case err != nil:
		if r == nil {
			r = s.newRecording(s.runner.pool.current(), probe)
		}
		r.Gaps = append(r.Gaps, record.Gap{Kind: record.GapCluster, Message: err.Error(), Blocking: true})
	}
	return r, nil
}

// attempt returns all that was recorded, even with an error.
func (s *series) attempt(ctx context.Context, probe record.Probe, steps script, needs footprint) (*record.Recording, error) {
	told := time.AfterFunc(longWait, func() { s.runner.options.Waiting(s.plan.scenario.Name, "its turn on a cluster") })
	c, turn, err := s.runner.pool.takeTurn(ctx, needs)
	if told.Stop(); err != nil {
		return nil, err
	}
	defer s.runner.pool.leave(turn)
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(c.observer.Context(), func() { cancel(context.Cause(c.observer.Context())) })()

	l, err := s.begin(ctx, c, probe, turn, needs.whole)
	if err != nil {
		return nil, err
	}
	defer l.end(ctx)
	r, err := s.follow(ctx, l, inOrder(prepare, steps.run))
	if err == nil && !l.alone && (crowdedOut(r) || l.sawOthers(r)) {
		return r, errNotAlone
	} else if err != nil || probe != "" || len(s.plan.stack) > 0 {
		return r, err
	}
	return r, s.continueWithProbes(ctx, l, r)
}

// follow takes a lifecycle through steps, and returns its recording so far.
func (s *series) follow(ctx context.Context, l *lifecycle, steps step) (*record.Recording, error) {
	err := steps(ctx, l)
	if errors.Is(err, errNotPrepared) {
		err = nil
	}
	r := s.newRecording(l.cluster, l.log.probe)
	lost := l.fill(ctx, r)
	// A failing cluster comes first, since it can make sound input look bad.
	return r, cmp.Or(context.Cause(ctx), lost, err)
}

func (s *series) newRecording(c *testCluster, probe record.Probe) *record.Recording {
	info, given, now := c.Info(), s.plan.scenario, time.Now()
	env := record.Environment{
		Cluster: info.Type, Kubernetes: info.Version, Capabilities: info.Capabilities,
		Installer: s.plan.main.installer, Helm: s.runner.helmVersion(s.plan.main.installer), Traits: catalog.Installers[s.plan.main.installer],
		Audit: c.observer.Audited(), FellBack: (info.FellBack || c.fellBack) && given.Workloads == "",
	}
	return &record.Recording{
		Version: record.Version, Scenario: given.Name, Description: given.Description, Report: given.Report,
		Probe: probe, Environment: env, Start: now, End: now,
	}
}
