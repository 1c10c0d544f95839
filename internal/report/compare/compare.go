// Package compare relates the outcomes of several runs: repeats, shards and baselines.
package compare

import "github.com/lifecycle/lifecycle/internal/report"

// Merge joins the reports of several shards or versions.
func Merge(reports ...*report.Report) *report.Report { return report.Merge(reports...) }

// Repeated sums up the runs of one scenario.
func Repeated(runs []report.Scenario) report.Scenario { return report.Repeated(runs) }

// WithBaseline notes in r what is new and what is gone since the baseline.
func WithBaseline(r, baseline *report.Report, failOnNew bool) { r.Compare(baseline, failOnNew) }
