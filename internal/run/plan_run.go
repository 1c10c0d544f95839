package run

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/lifecycle/lifecycle/internal/cluster/pool"
	"github.com/lifecycle/lifecycle/internal/model/catalog"
	"github.com/lifecycle/lifecycle/internal/plan"
	"github.com/lifecycle/lifecycle/internal/plan/chart"
	"github.com/lifecycle/lifecycle/internal/record/redact"
	"github.com/lifecycle/lifecycle/internal/run/script"
	"github.com/lifecycle/lifecycle/internal/run/session"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// planRun holds what all lifecycles of one plan share: the ordinary lifecycle and those of the probes. Several of them may
// be running at once.
type planRun struct {
	runner *Runner
	plan   *plan.Plan
	// secrets are gathered from all lifecycles, since the logs of one may show what only another put into a Secret.
	secrets *redact.Secrets
	// needsWholeCluster is set once the ordinary lifecycle has turned out to need a cluster to itself, so that the probes
	// ask for one from the start.
	needsWholeCluster *atomic.Bool
}

func (r *Runner) newPlanRun(p *plan.Plan) *planRun {
	return &planRun{runner: r, plan: p, secrets: secretsOf(p.Scenario), needsWholeCluster: &atomic.Bool{}}
}

// recordAll returns the masked recording of the ordinary lifecycle, with those of the probes in it.
func (run *planRun) recordAll(ctx context.Context) (*record.Recording, error) {
	skipped := run.newRecording(run.runner.pool.First(), "")
	skipped.Skipped = run.plan.ReasonToSkip(skipped.Environment)
	if skipped.Skipped != "" {
		return skipped, nil
	}
	recording, err := run.recordWithVariants(ctx)
	if err != nil {
		return nil, err
	}
	recording.ProbesOff = run.probesOff()
	recording.Policy = run.plan.Scenario.Policy
	run.secrets.Mask(recording)
	return recording, nil
}

// inputError is a mistake in the scenario that only a cluster could show.
type inputError struct{ error }

func (e inputError) Unwrap() error { return e.error }

// recordLifecycle waits for a cluster and records one lifecycle on it, unmasked. The probe is "" for the ordinary lifecycle.
// An error means bad input, or that ctx has ended. A failure of the cluster is a blocking gap in the recording.
func (run *planRun) recordLifecycle(ctx context.Context, name record.Probe, steps script.Script) (*record.Recording, error) {
	r, err := run.attemptUntilNoClash(ctx, name, steps)
	switch {
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case errors.As(err, &chart.RenderError{}) && run.plan.Main.Chart != nil:
		return nil, run.plan.Main.ExplainRenderError(err)
	case errors.As(err, &inputError{}) || errors.As(err, &chart.RenderError{}):
		return nil, err
	case err != nil:
		if r == nil {
			r = run.newRecording(run.runner.pool.First(), name)
		}
		r.Gaps = append(r.Gaps, record.Gap{Kind: record.GapCluster, Message: err.Error(), Blocking: true})
	}
	return r, nil
}

// attemptUntilNoClash runs a lifecycle, and repeats it with a larger footprint each time that it turns out to need more of
// the cluster than it had reserved.
func (run *planRun) attemptUntilNoClash(ctx context.Context, name record.Probe, steps script.Script) (*record.Recording, error) {
	footprint := footprinter{run.plan, run.runner.pool.First()}.ofPlan()
	footprint.Exclusive = footprint.Exclusive || run.needsWholeCluster.Load()
	for attempts := 1; ; attempts++ {
		r, err := run.attempt(ctx, name, steps, footprint)
		clash, clashed := errors.AsType[pool.ClashError](err)
		if !clashed {
			return r, err
		}
		footprint = footprint.With(clash.Needs)
		if attempts > 1 { // a name that is random in each rendering cannot be reserved in advance
			footprint = pool.WholeCluster
		}
		if clash.Needs.Exclusive && name == "" {
			run.needsWholeCluster.Store(true)
		}
	}
}

// attempt runs a lifecycle once. It returns all that was recorded, even with an error.
func (run *planRun) attempt(
	ctx context.Context, name record.Probe, steps script.Script, footprint pool.Footprint,
) (*record.Recording, error) {
	lease, err := run.acquireCluster(ctx, footprint)
	if err != nil {
		return nil, err
	}
	defer lease.Release()
	// The lifecycle ends if the recorder fails.
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	recorder := lease.Cluster().observer.Context()
	unregister := context.AfterFunc(recorder, func() { cancel(context.Cause(recorder)) })
	defer unregister()

	l, err := run.beginLifecycle(ctx, lease, name, steps.Provocations)
	if err != nil {
		return nil, err
	}
	defer l.end(ctx)
	prepare := func(ctx context.Context, _ script.Lifecycle) error { return l.prepare(ctx) }
	r, err := run.runAndRecord(ctx, l, script.InOrder(prepare, steps.Run))
	switch {
	case err != nil:
		return r, err
	case !footprint.Exclusive && (lackedSharedResources(r) || l.mayHaveSeenOthers(r)):
		return r, pool.ErrNeedsExclusiveCluster
	case name == "" && !run.plan.IsStack():
		return r, run.addContinuations(ctx, l, r)
	}
	return r, nil
}

func (run *planRun) acquireCluster(ctx context.Context, footprint pool.Footprint) (*pool.Lease[*testCluster], error) {
	if waiting := run.runner.options.Waiting; waiting != nil {
		timer := time.AfterFunc(session.LongWait, func() { waiting(run.plan.Scenario.Name, "its turn on a cluster") })
		defer timer.Stop()
	}
	return run.runner.pool.Acquire(ctx, footprint)
}

// runAndRecord takes a lifecycle through a step, and returns its recording up to then.
func (run *planRun) runAndRecord(ctx context.Context, l *lifecycle, step script.Step) (*record.Recording, error) {
	err := l.run(ctx, step)
	if errors.Is(err, errRequiresFailed) {
		err = nil
	}
	r := run.newRecording(l.cluster, l.session.Log.Probe)
	recorderErr := l.fill(ctx, r)
	// A failure of the cluster takes precedence, since it can make valid input look invalid.
	return r, cmp.Or(context.Cause(ctx), recorderErr, err)
}

func (run *planRun) newRecording(c *testCluster, name record.Probe) *record.Recording {
	info, given := c.Info(), run.plan.Scenario
	installer := run.plan.Main.Installer
	now := time.Now()
	return &record.Recording{
		Version:     record.Version,
		Scenario:    given.Name,
		Description: given.Description,
		Report:      given.Report,
		Probe:       name,
		Start:       now,
		End:         now,
		Environment: record.Environment{
			Cluster:      info.Type,
			Kubernetes:   info.Version,
			Capabilities: info.Capabilities,
			Installer:    installer,
			Helm:         run.runner.helm.VersionFor(installer),
			Traits:       catalog.Installers[installer],
			Audit:        c.observer.Audited(),
			FellBack:     run.runner.pool.FellBack() && given.Workloads == "",
		},
	}
}
