package judge

import (
	"github.com/lifecycle/lifecycle/internal/judge/coverage"
	"github.com/lifecycle/lifecycle/internal/judge/finding"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// The types of a finding are declared in package finding, where the checks can import them.
type (
	// Finding is a fault with its cause, its proof and its fix.
	Finding = finding.Finding
	// ID names the check, the release and the object of a finding, in the same way in every run.
	ID = finding.ID
	// Key is equal for two findings exactly if they describe the same fault.
	Key = finding.Key
	// Edit replaces whole lines of a file of the chart.
	Edit = finding.Edit
	// Diff shows the edits of one file of the chart.
	Diff = finding.Diff
	// Where locates the proof of a finding in a recording.
	Where = finding.Where
	// Coverage says how much of a scenario's charts was tested.
	Coverage = coverage.Coverage
	// Severity says how much a finding matters.
	Severity = finding.Severity
)

// The severities.
const (
	Error   = finding.Error
	Warning = finding.Warning
	Note    = finding.Note
)

// Verdict is the outcome of a scenario.
type Verdict string

// The verdicts.
const (
	Pass         Verdict = "pass"
	Fail         Verdict = "fail"
	Inconclusive Verdict = "inconclusive"
	Skipped      Verdict = "skipped"
)

// Result is a judged scenario, as it appears in the JSON report.
type Result struct {
	Name    string  `json:"name"`
	Verdict Verdict `json:"verdict"`
	// Reasons explain a verdict that the findings do not: why the scenario was
	// skipped, its blocking gaps, or the "expect" entries that matched nothing.
	Reasons []string `json:"reasons,omitempty"`
	// Reproduced is set when the scenario passed by finding the bug that it expects.
	Reproduced bool   `json:"reproduced,omitempty"`
	Cluster    string `json:"cluster"`
	Kubernetes string `json:"kubernetes,omitempty"`
	Helm       string `json:"helm,omitempty"`
	// Installer is "flux" or "argocd" if the installer was one of those, and is empty otherwise.
	Installer string  `json:"installer,omitempty"`
	Seconds   float64 `json:"seconds"`
	// Namespace is the release's namespace. It is empty if the name was generated for the run.
	Namespace string `json:"namespace,omitempty"`
	// Dir is the folder that each finding's Source.File is relative to. With several
	// releases it is ".", and each file name begins with its chart's folder.
	Dir string `json:"dir,omitempty"`
	// Findings are ordered for reading: each cause, then its consequences.
	Findings []Finding `json:"findings"`
	// Unchecked lists everything that the run could not observe.
	Unchecked []string `json:"unchecked"`
	// Caveat sums Unchecked up for a headline, as in "2 controllers not run".
	Caveat string `json:"caveat,omitempty"`
	// Gaps has one element for each line of Unchecked, which adds the gap's kind and object.
	Gaps []record.Gap `json:"gaps,omitempty"`
	// Coverage is nil if the scenario has no chart, or if its recording does not say what the charts hold.
	Coverage *Coverage `json:"coverage,omitempty"`
	// UnusedAllow are the "allow" entries that matched nothing in this scenario.
	UnusedAllow []record.Rule `json:"unusedAllow,omitempty"`
}
