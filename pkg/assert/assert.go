// Package assert judges recordings. It needs no cluster.
//
// A [Check] is a pure function from one lifecycle to its findings. [Judge] runs
// them all on a recording and its probes, weighs each finding against what the
// run could not observe, applies the scenario's policy and gives the verdict.
package assert

import (
	"github.com/lifecycle/lifecycle/internal/judge"
	"github.com/lifecycle/lifecycle/pkg/record"
)

type (
	// Result is a judged scenario. Its fields are those of a scenario in the JSON report.
	Result = judge.Result
	// Finding is a fault with its cause, its proof and its fix. Its fields are those of a finding in the JSON report.
	Finding = judge.Finding
	// ID is the same for one fault in every lifecycle and every run.
	ID = judge.ID
	// Edit replaces whole lines of a file of the chart.
	Edit = judge.Edit
	// Where is the place in a recording that proves a finding.
	Where = judge.Where
	// Severity says how much a finding matters.
	Severity = judge.Severity
	// Verdict is the outcome of a scenario.
	Verdict = judge.Verdict
	// Check is one kind of fault, with its name, its codes and its manual.
	Check = judge.Check
)

// The severities.
const (
	Error   = judge.Error
	Warning = judge.Warning
	Note    = judge.Note
)

// The verdicts.
const (
	Pass         = judge.Pass
	Fail         = judge.Fail
	Inconclusive = judge.Inconclusive
	Skipped      = judge.Skipped
)

// Judge runs every check on a recording and its probes, applies the scenario's
// policy, and gives the verdict. A finding fails the scenario if it is at least
// as severe as failOn, and neither allowed nor expected. An empty failOn means Error.
func Judge(recording *record.Recording, failOn Severity) Result {
	return judge.Judge(recording, failOn)
}

// Checks returns every check, causes before their usual consequences.
func Checks() []*Check {
	return judge.Checks()
}
