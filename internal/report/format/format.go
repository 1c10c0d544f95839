// Package format writes a report as text, JSON, JUnit, SARIF, Markdown or HTML.
package format

import (
	"io"

	"github.com/lifecycle/lifecycle/internal/report"
)

// Names returns the formats that Write takes.
func Names() []string { return report.Formats() }

// Expandable returns the words that Report.Expand takes.
func Expandable() []string { return report.Expandable() }

// Write writes a report in the named format.
func Write(w io.Writer, r *report.Report, name string) error { return r.Write(w, name) }

// WriteScenario writes the text of one scenario.
func WriteScenario(w io.Writer, s report.Scenario) error { return report.WriteScenario(w, s) }

// WriteSummary writes the closing part of the text format.
func WriteSummary(w io.Writer, r *report.Report) error { return r.WriteSummary(w) }

// WriteGitHub writes annotations and a step summary on GitHub Actions.
func WriteGitHub(w io.Writer, r *report.Report, getenv func(string) string) error {
	return r.WriteGitHub(w, getenv)
}

// PrepareDir creates an output folder.
func PrepareDir(dir string) error { return report.PrepareDir(dir) }

// WriteDir writes a report to an output folder.
func WriteDir(dir string, r *report.Report) error { return r.WriteDir(dir) }
