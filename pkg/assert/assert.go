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

// Result is a judged scenario. Its fields are the keys of a scenario in the JSON report, which docs/reports.md lists.
// The main ones are:
//
//	Name      string
//	Verdict   Verdict
//	Findings  []Finding    // causes before their consequences
//	Reasons   []string     // why it did not pass, where the findings do not say
//	Gaps      []record.Gap // what the run could not see
//	Unchecked []string     // the messages of Gaps
type Result = judge.Result

// Finding is a fault with its cause, its proof and its fix. Its fields are the keys of a
// finding in the JSON report, which docs/reports.md lists. The main ones are:
//
//	ID       ID
//	Check    string // the check's name, such as "rbac-denied"
//	Code     string // which of the check's faults it is
//	Severity Severity
//	Object   record.Ref
//	Message  string
//	Evidence []string
//	Fix      string
//	Source   record.Source // the file and the line to change
//	Edits    []Edit
//	Probe    record.Probe // the probe that exposed it, if any
//	Allowed  string       // the reason of the "allow" entry that matched
//	Expected bool         // whether an "expect" entry matched
type Finding = judge.Finding

// ID names a finding's Check, Release and Object without their random parts, so it is the same in every run.
type ID = judge.ID

// Edit replaces the lines Old, which begin at Line of a chart's File, with the lines New.
type Edit = judge.Edit

// Where is the place in a recording that proves a finding.
type Where = judge.Where

// Severity says how much a finding matters. It is Error, Warning or Note.
type Severity = judge.Severity

// Verdict is the outcome of a scenario. It is Pass, Fail, Inconclusive or Skipped.
type Verdict = judge.Verdict

// Check describes one kind of fault, as "lifecycle explain" does. It has these fields:
//
//	Name    string
//	Codes   []string // the values of Finding.Code
//	Summary string   // one sentence
//	Doc     string   // the manual
type Check = judge.Check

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

// RenderFaults returns the faults that the render of one of a recording's variants shows. It is for harness.Plan.RenderFaults.
func RenderFaults(rec *record.Recording, variant record.Variant) []record.RenderFault {
	return judge.RenderFaults(rec, variant)
}
