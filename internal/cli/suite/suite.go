// Package suite selects, plans, runs and judges scenarios. The command line and package e2e both use it, so
// that they always give the same verdict.
package suite

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"sync"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"
	"k8s.io/client-go/rest"

	"github.com/lifecycle/lifecycle/internal/cli/config"
	"github.com/lifecycle/lifecycle/internal/cluster/pool"
	"github.com/lifecycle/lifecycle/internal/fix"
	"github.com/lifecycle/lifecycle/internal/judge"
	"github.com/lifecycle/lifecycle/internal/plan/scenario"
	"github.com/lifecycle/lifecycle/internal/report"
	"github.com/lifecycle/lifecycle/internal/report/compare"
	"github.com/lifecycle/lifecycle/internal/sys/download"
	"github.com/lifecycle/lifecycle/internal/sys/ordered"
	"github.com/lifecycle/lifecycle/internal/sys/repository"
	"github.com/lifecycle/lifecycle/pkg/harness"
)

// Suite runs scenarios on one cluster, which it starts when the first scenario needs it.
type Suite struct {
	config  *config.Config
	harness *harness.Harness
	// slots limits how many scenario runs are in progress to --parallel, first come first served. Without that
	// flag, the limit is higher than what the harness runs at once, so that the harness can pick among the waiting
	// scenarios those that can share a cluster.
	slots *semaphore.Weighted

	start    sync.Once
	startErr error
}

// New returns a suite. It does not start a cluster. It returns an error only if the options are invalid.
func New(c *config.Config) (*Suite, error) {
	options := c.Harness
	options.Parallel = c.Parallel
	h, err := harness.New(options)
	if err != nil {
		return nil, err
	}
	limit := cmp.Or(c.Parallel, 2*pool.DefaultParallel())
	return &Suite{config: c, harness: h, slots: semaphore.NewWeighted(int64(limit))}, nil
}

// Job is a scenario together with its plan, or with the error that kept it from being planned.
type Job struct {
	Scenario *scenario.Scenario
	// Plan is nil if Err is set.
	Plan *harness.Plan
	Err  error
}

// Invalid reports whether the job cannot run because of bad input, and not because of the network or of what is not followed.
func (j Job) Invalid() bool {
	return j.Err != nil && j.Scenario.LeftOut == nil && !errors.Is(j.Err, harness.ErrUnreachable)
}

// Plan reads a scenario's charts and manifests and renders them, without a cluster.
func (s *Suite) Plan(ctx context.Context, sc *scenario.Scenario) Job {
	job := Job{Scenario: sc, Err: sc.Err}
	if job.Err == nil {
		job.Plan, job.Err = s.harness.Plan(ctx, sc)
	}
	if job.Plan != nil {
		job.Plan.RenderFaults = judge.RenderFaults
	}
	return job
}

// Start starts the cluster. Each further call returns the result of the first.
func (s *Suite) Start(ctx context.Context) error {
	s.start.Do(func() { s.startErr = s.harness.Start(ctx) })
	return s.startErr
}

// Config returns the started cluster's credentials. From then on, all scenarios run on that one cluster.
func (s *Suite) Config() *rest.Config { return s.harness.Config() }

// Close removes the cluster.
func (s *Suite) Close() error { return s.harness.Close() }

// Launch runs a job's scenario in the background, as many times as --repeat says. It blocks until the --parallel limit has let
// the last repetition start. The returned function waits for all repetitions, and returns their combined outcome. That outcome
// is inconclusive if ctx was cancelled before any repetition finished.
func (s *Suite) Launch(ctx context.Context, job Job) (wait func() report.Scenario) {
	var (
		group errgroup.Group
		runs  = make([]*report.Scenario, s.config.Repeat)
	)
	for i := range runs {
		if job.Err != nil || s.slots.Acquire(ctx, 1) != nil {
			break
		}
		group.Go(func() (err error) {
			defer s.slots.Release(1)
			runs[i], err = s.run(ctx, job)
			return err
		})
	}
	return func() report.Scenario {
		if err := group.Wait(); err != nil {
			job.Err = err
		}
		outcome := combineRuns(job, runs)
		// An error that occurred while ctx was being cancelled says nothing about the scenario, so it is not reported.
		if ctx.Err() != nil && outcome.Recording == nil && job.Scenario.Err == nil {
			outcome = report.NotRun(job.Scenario.Name, "The run was interrupted.", "Run it again.")
		}
		outcome.FailOn = s.config.FailOn
		outcome.DemandHooks(s.config.MinHookCoverage)
		spareEntriesOfOthers(&outcome, job.Scenario)
		outcome.SetRepairs(fix.Repairable(job.Scenario, outcome))
		if info, err := os.Stat(job.Scenario.File); err == nil && !info.IsDir() {
			outcome.File = repository.Relative(job.Scenario.File)
		}
		return outcome
	}
}

// spareEntriesOfOthers keeps an "allow" entry from being reported as unused if a scenario that did not run here may need it.
func spareEntriesOfOthers(outcome *report.Scenario, s *scenario.Scenario) {
	outcome.UnusedAllow = ordered.Without(outcome.UnusedAllow, s.AllowOfUnselected)
	outcome.AllowOfOtherShards = s.AllowOfOtherShards
}

// run installs and uninstalls a job's scenario once, and judges the recording. It returns nil and no error if ctx ended first.
func (s *Suite) run(ctx context.Context, job Job) (*report.Scenario, error) {
	if err := s.Start(ctx); err != nil {
		const next = "Run lifecycle doctor, which says what this machine lacks for each type of cluster."
		return new(report.NotRun(job.Scenario.Name, fmt.Sprintf("No cluster is available: %v", err), next)), nil
	}
	recording, err := s.harness.Run(ctx, job.Plan)
	switch {
	case err == nil:
		result := fix.Review(job.Scenario, recording, s.config.FailOn, s.config.Harness.PullNever || download.Offline())
		return new(report.Judged(result, recording)), nil
	case ctx.Err() != nil:
		return nil, nil
	}
	return nil, err
}

// combineRuns merges the repetitions of a job into one outcome. An entry of runs is nil if that repetition did not finish.
func combineRuns(job Job, runs []*report.Scenario) report.Scenario {
	var finished []report.Scenario
	for _, run := range runs {
		if run != nil {
			finished = append(finished, *run)
		}
	}
	switch {
	case job.Invalid():
		return report.Invalid(job.Scenario.Name, job.Err)
	case job.Scenario.LeftOut != nil:
		return report.NotRun(job.Scenario.Name, job.Err.Error(), "Give it what the message names, or leave it out with --scenario.")
	case job.Err != nil:
		const next = "Run it again when that address can be reached, or test a local copy of the chart and its dependencies."
		return report.NotRun(job.Scenario.Name, job.Err.Error(), next)
	case len(finished) == 0:
		return report.Scenario{}
	}
	return compare.Repeated(finished)
}

// Report returns a report of the outcomes. The report also names the shard, and says whether ctx was cancelled.
func (s *Suite) Report(ctx context.Context, outcomes []report.Scenario) *report.Report {
	r := report.New(outcomes...)
	r.Interrupted = ctx.Err() != nil
	if shard := s.config.Selection.Shard.String(); shard != "" {
		r.Shards = []string{shard}
	}
	return r
}
