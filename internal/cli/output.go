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

// prepareOutput finds out before any work whether its results can be kept.
func prepareOutput(c *config.Config) error {
	if c.Output == "" {
		return nil
	}
	return format.PrepareDir(c.Output)
}

// output sends results to standard output, to --output and to GitHub Actions.
// One of them failing keeps nothing from the others.
type output struct {
	streams Streams
	config  *config.Config
	// silent leaves out the text format.
	silent bool
	// alone is set if the run has one scenario.
	alone bool
	// streamed is set once that has been printed.
	streamed bool
	err      error
}

// scenario prints an outcome before the cluster is removed, if nothing that is still to come can change its text.
func (o *output) scenario(outcome report.Scenario) {
	if o.config.Format == "text" && !o.silent && o.alone && o.config.Baseline.Report == nil {
		o.streamed = true
		o.err = cmp.Or(o.err, format.WriteScenario(o.streams.Out, outcome))
	}
}

// finish writes the rest of the report and returns the exit status, which is nil for a pass.
func (o *output) finish(r *report.Report) error {
	r.Expand = o.config.Expand
	if baseline := o.config.Baseline; baseline.Report != nil {
		compare.WithBaseline(r, baseline.Report, baseline.FailOnNew)
	}
	// First, because it gives the recordings the file names that the JSON report shows.
	var folderErr error
	if o.config.Output != "" {
		folderErr = format.WriteDir(o.config.Output, r)
	}
	switch {
	case o.streamed:
		o.err = cmp.Or(o.err, format.WriteSummary(o.streams.Out, r))
	case o.config.Format != "text" || !o.silent:
		o.err = format.Write(o.streams.Out, r, o.config.Format)
	}
	if o.err != nil {
		o.err = fmt.Errorf("cannot write the report: %w", o.err)
	}
	written := true
	for _, err := range []error{folderErr, o.err, format.WriteGitHub(o.streams.Err, r, os.Getenv)} {
		if err != nil {
			complain(o.streams.Err, err)
			written = false
		}
	}

	noneValid := len(r.Scenarios) > 0 && !slices.ContainsFunc(r.Scenarios, func(s report.Scenario) bool { return s.Error == "" })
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
