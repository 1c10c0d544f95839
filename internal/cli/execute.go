package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"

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

	printer := errorPrinter{w: display}
	first := begin(ctx, s, scenarios, &printer)

	// If every scenario is invalid, a report in text would only repeat the errors.
	allInvalid := len(first) > 0 && !slices.ContainsFunc(first, func(job suite.Job) bool { return !job.Invalid() })
	if allInvalid && c.Format == "text" && ctx.Err() == nil {
		say(display, "Next: %s", report.AfterBadInput)
	}
	out := output{streams: streams, config: c, singleScenario: len(scenarios) == 1, skipText: allInvalid}
	showDone := func(outcome report.Scenario) {
		if !allInvalid && ctx.Err() == nil {
			display.Done(outcome.Name, outcome.Verdict)
		}
	}
	var outcomes []report.Scenario
	for finished := range launch(ctx, s, first, scenarios[len(first):], showDone) {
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

// begin plans the first scenarios, and starts the cluster once one of them needs it. It prints the errors that are known by
// then, so that the user sees them without waiting for the cluster.
func begin(ctx context.Context, s *suite.Suite, scenarios []*scenario.Scenario, printer *errorPrinter) []suite.Job {
	printError := func(prefix string, err error) {
		if err != nil && ctx.Err() == nil {
			printer.printOnce(prefix + err.Error())
		}
	}
	first := planUntilOneCanRun(ctx, s, scenarios, printer.w)
	for _, job := range first {
		printError("", job.Err)
	}
	for _, sc := range scenarios[len(first):] {
		printError("", sc.Err)
	}
	if slices.ContainsFunc(first, func(job suite.Job) bool { return job.Err == nil }) {
		stop := sayIfSlow(printer.w, "Starting the cluster.")
		err := s.Start(ctx)
		stop()
		printError("no cluster is available: ", err)
	}
	return first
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
