package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/lifecycle/lifecycle/internal/cli/config"
	"github.com/lifecycle/lifecycle/internal/cli/suite"
	"github.com/lifecycle/lifecycle/internal/plan/scenario"
	"github.com/lifecycle/lifecycle/internal/report"
	"github.com/lifecycle/lifecycle/internal/report/progress"
)

// execute runs the scenarios and publishes their report, in which they stand in
// the same order. Its error gives the exit status; only with no report is there more to it.
func execute(ctx context.Context, streams Streams, c *config.Config, scenarios []*scenario.Scenario) (*report.Report, error) {
	display := progress.New(streams.Err, len(scenarios))
	defer display.Close()
	c.Harness.Progress, c.Harness.Waiting = display.Phase, display.Waiting
	s, err := newSuite(c, display)
	if err != nil {
		return nil, err
	}
	if len(scenarios) == 0 {
		say(display, "No scenario is selected.")
	}

	jobs := plan(ctx, s, scenarios)
	// Bad input is told before the wait for a cluster, and each cause only once.
	var told []string
	tell := func(cause string) {
		if cause != "" && !slices.Contains(told, cause) {
			told = append(told, cause)
			complain(display, errors.New(cause))
		}
	}
	for _, job := range jobs {
		if job.Err != nil && ctx.Err() == nil {
			tell(job.Err.Error())
		}
	}
	if slices.ContainsFunc(jobs, func(job suite.Job) bool { return job.Err == nil }) {
		if err := s.Start(ctx); err != nil && ctx.Err() == nil {
			tell("no cluster is available: " + err.Error())
		}
	}

	out := output{streams: streams, config: c, alone: len(jobs) == 1}
	// With nothing valid, a report in text would only repeat the errors.
	out.silent = len(jobs) > 0 && !slices.ContainsFunc(jobs, func(job suite.Job) bool { return !job.Invalid() })
	var outcomes []report.Scenario
	for finished := range launch(ctx, s, jobs, func(outcome report.Scenario) {
		if !out.silent && ctx.Err() == nil {
			display.Done(outcome.Name, outcome.Verdict)
		}
	}) {
		outcome := <-finished
		tell(outcome.Error)
		display.Around(func() { out.scenario(outcome) })
		outcomes = append(outcomes, outcome)
	}
	r := s.Report(ctx, outcomes)
	closeErr := s.Close()
	display.Close()

	return r, afterCleanUp(streams, out.finish(r), closeErr)
}

// newSuite returns a suite that says what it has to on w.
func newSuite(c *config.Config, w io.Writer) (*suite.Suite, error) {
	c.Harness.Notices = w
	sendLibraryLogs(io.Discard)
	if c.Verbose {
		c.Harness.Debug = w
		sendLibraryLogs(w)
	}
	return suite.New(c)
}

// afterCleanUp returns the exit status, which is no pass if the clean-up failed.
func afterCleanUp(streams Streams, verdict, closeErr error) error {
	if closeErr != nil {
		complain(streams.Err, fmt.Errorf("the clean-up failed: %w", closeErr))
		return cmp.Or[error](verdict, statusInconclusive)
	}
	return verdict
}

func plan(ctx context.Context, s *suite.Suite, scenarios []*scenario.Scenario) []suite.Job {
	jobs := make([]suite.Job, len(scenarios))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, sc := range scenarios {
		group.Go(func() error {
			jobs[i] = s.Plan(ctx, sc)
			return nil
		})
	}
	_ = group.Wait() // each job holds its own error
	return jobs
}

// launch starts the jobs in order, and yields in that order a channel for the
// outcome of each. done is called as each ends, in whatever order they do.
func launch(ctx context.Context, s *suite.Suite, jobs []suite.Job, done func(report.Scenario)) <-chan chan report.Scenario {
	queue := make(chan chan report.Scenario, len(jobs))
	go func() {
		defer close(queue)
		for _, job := range jobs {
			wait, finished := s.Launch(ctx, job), make(chan report.Scenario, 1)
			queue <- finished
			go func() {
				outcome := wait()
				done(outcome)
				finished <- outcome
			}()
		}
	}()
	return queue
}
