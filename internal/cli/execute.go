package cli

import (
	"cmp"
	"context"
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

// execute runs the scenarios, writes their report and returns it. The report lists the scenarios in the order given. If a
// report is returned, the error is nil or an exit status. Otherwise the error says why nothing could run.
func execute(ctx context.Context, streams Streams, c *config.Config, scenarios []*scenario.Scenario) (*report.Report, error) {
	display := progress.New(streams.Err, len(scenarios))
	defer display.Close()
	s, err := newSuite(c, display)
	if err != nil {
		return nil, err
	}
	if len(scenarios) == 0 {
		say(display, "No scenario is selected.")
	}

	jobs := plan(ctx, s, scenarios)
	printer := errorPrinter{w: display}
	// Invalid scenarios are reported now, so that the user sees those errors without waiting for a cluster to start.
	for _, job := range jobs {
		if job.Err != nil && ctx.Err() == nil {
			printer.printOnce(job.Err.Error())
		}
	}
	if slices.ContainsFunc(jobs, func(job suite.Job) bool { return job.Err == nil }) {
		if err := s.Start(ctx); err != nil && ctx.Err() == nil {
			printer.printOnce("no cluster is available: " + err.Error())
		}
	}

	// If every scenario is invalid, a report in text would only repeat the errors.
	allInvalid := len(jobs) > 0 && !slices.ContainsFunc(jobs, func(job suite.Job) bool { return !job.Invalid() })
	out := output{streams: streams, config: c, singleScenario: len(jobs) == 1, skipText: allInvalid}
	showDone := func(outcome report.Scenario) {
		if !allInvalid && ctx.Err() == nil {
			display.Done(outcome.Name, outcome.Verdict)
		}
	}
	var outcomes []report.Scenario
	for finished := range launch(ctx, s, jobs, showDone) {
		outcome := <-finished
		printer.printOnce(outcome.Error)
		display.Around(func() { out.printEarly(outcome) })
		outcomes = append(outcomes, outcome)
	}
	r := s.Report(ctx, outcomes)
	closeErr := s.Close()
	display.Close()

	return r, statusAfterCleanUp(streams, out.finish(r), closeErr)
}

// errorPrinter prints errors without repeats, since one mistake in a shared file can make many scenarios invalid.
type errorPrinter struct {
	w       io.Writer
	printed []string
}

// printOnce prints an error's message, unless it is empty or was printed before.
func (p *errorPrinter) printOnce(message string) {
	if message != "" && !slices.Contains(p.printed, message) {
		p.printed = append(p.printed, message)
		say(p.w, "error: %s", message)
	}
}

// newSuite returns a suite that shows its progress and its messages on a display.
func newSuite(c *config.Config, display *progress.Display) (*suite.Suite, error) {
	c.Harness.Progress = display.Phase
	c.Harness.Waiting = display.Waiting
	c.SendMessagesTo(display)
	return suite.New(c)
}

// statusAfterCleanUp returns the command's final exit status. verdict is the status that the report calls for, and closeErr is
// the error from removing the cluster. If closeErr is set, it is printed, and a pass becomes inconclusive.
func statusAfterCleanUp(streams Streams, verdict, closeErr error) error {
	if closeErr != nil {
		printError(streams.Err, fmt.Errorf("the clean-up failed: %w", closeErr))
		return cmp.Or[error](verdict, statusInconclusive)
	}
	return verdict
}

// plan reads and renders the scenarios in parallel, without a cluster. It returns their jobs in the same order.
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

// launch starts the jobs in the background. For each job, in their order, it sends a channel
// that will deliver the job's outcome. onDone is called as each job ends, in any order.
func launch(ctx context.Context, s *suite.Suite, jobs []suite.Job, onDone func(report.Scenario)) <-chan chan report.Scenario {
	queue := make(chan chan report.Scenario, len(jobs))
	go func() {
		defer close(queue)
		for _, job := range jobs {
			wait := s.Launch(ctx, job)
			finished := make(chan report.Scenario, 1)
			queue <- finished
			go func() {
				outcome := wait()
				onDone(outcome)
				finished <- outcome
			}()
		}
	}()
	return queue
}
