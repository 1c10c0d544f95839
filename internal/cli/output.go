package cli

import (
	"cmp"
	"fmt"
	"os"
	"slices"

	"github.com/lifecycle/lifecycle/internal/cli/config"
	"github.com/lifecycle/lifecycle/internal/judge"
	"github.com/lifecycle/lifecycle/internal/report"
	"github.com/lifecycle/lifecycle/internal/report/compare"
	"github.com/lifecycle/lifecycle/internal/report/format"
)

// prepareOutput checks, before any work is done, that the --output folder can be written.
func prepareOutput(c *config.Config) error {
	if c.Output == "" {
		return nil
	}
	return format.PrepareDir(c.Output)
}

// output sends results to standard output, to --output and to GitHub Actions.
// If one of these fails, the others are still written.
type output struct {
	streams Streams
	config  *config.Config
	// skipText leaves out the report on standard output, if its format is text.
	skipText bool
	// singleScenario is true if the run has exactly one scenario.
	singleScenario bool
	// printedEarly is true once printEarly has printed that scenario.
	printedEarly bool
	// stdoutErr is the first error in writing to standard output.
	stdoutErr error
}

// printEarly prints a scenario's outcome as soon as the scenario ends, so that the user need not wait for the
// cluster to be removed. It prints nothing if there are several scenarios or a --baseline report, because the
// text then depends on the whole report.
func (o *output) printEarly(outcome report.Scenario) {
	if o.config.Format == "text" && !o.skipText && o.singleScenario && o.config.Baseline.Report == nil {
		o.printedEarly = true
		o.stdoutErr = cmp.Or(o.stdoutErr, format.WriteScenario(o.streams.Out, outcome))
	}
}

// finish writes the rest of the report and returns the exit status, which is nil for a pass.
func (o *output) finish(r *report.Report) error {
	r.Expand = o.config.Expand
	if baseline := o.config.Baseline; baseline.Report != nil {
		compare.WithBaseline(r, baseline.Report, baseline.FailOnNew)
	}
	// The folder comes first, because writing it sets the file names of the recordings, which the JSON report shows.
	var folderErr error
	if o.config.Output != "" {
		folderErr = format.WriteDir(o.config.Output, r)
	}
	switch {
	case o.printedEarly:
		o.stdoutErr = cmp.Or(o.stdoutErr, format.WriteSummary(o.streams.Out, r))
	case o.config.Format != "text" || !o.skipText:
		o.stdoutErr = format.Write(o.streams.Out, r, o.config.Format)
	}
	if o.stdoutErr != nil {
		o.stdoutErr = fmt.Errorf("cannot write the report: %w", o.stdoutErr)
	}
	written := true
	for _, err := range []error{folderErr, o.stdoutErr, format.WriteGitHub(o.streams.Err, r, os.Getenv)} {
		if err != nil {
			printError(o.streams.Err, err)
			written = false
		}
	}

	isValid := func(s report.Scenario) bool { return s.Error == "" }
	noneValid := len(r.Scenarios) > 0 && !slices.ContainsFunc(r.Scenarios, isValid)
	switch {
	case !written, noneValid:
		return statusBadInput
	case r.Verdict() == judge.Fail:
		return statusFailed
	case r.Verdict() == judge.Inconclusive:
		return statusInconclusive
	}
	return nil
}

// publish writes a report that is already complete, and returns the exit status.
func publish(streams Streams, c *config.Config, r *report.Report) error {
	return (&output{streams: streams, config: c}).finish(r)
}
