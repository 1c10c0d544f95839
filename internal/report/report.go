// Package report holds the judged scenarios of a run, and reads them back from a stored JSON report.
//
// Its subpackages work on that data: compare relates several runs, format writes a report out,
// timeline prepares recordings for the HTML report, and progress shows a run while it lasts.
package report

import (
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/internal/judge"
	"github.com/lifecycle/lifecycle/internal/sys/ordered"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// Version is the version of the JSON format that this program writes, and the newest that it reads.
const Version = 1

// Report is the outcome of one run, or of several runs that were merged.
type Report struct {
	Version   int        `json:"version"`
	Scenarios []Scenario `json:"scenarios"`
	// UnusedAllow lists the "allow" entries that no scenario used.
	UnusedAllow []record.Rule `json:"unusedAllow,omitempty"`
	// Shards lists the shards that the report covers, each as "I/N". It is empty if the run was not split.
	Shards []string `json:"shards,omitempty"`
	// MissingShards lists the shards that a merge was not given. A shard that is missing
	// only on some platforms is listed once for each, with the platform in brackets.
	MissingShards []string `json:"missingShards,omitempty"`
	// Interrupted is set if a signal ended the run before its last scenario had finished.
	Interrupted bool `json:"interrupted,omitempty"`
	// Absent lists the scenarios that have open findings in the baseline and were not part of this run.
	Absent []Absent `json:"absent,omitempty"`
	// Expand holds the words that the user gave to --expand. They select the rows of the summary that are shown in full.
	Expand []string `json:"-"`
}

// New returns a report of the scenarios, in the given order.
func New(scenarios ...Scenario) *Report {
	r := &Report{Version: Version, Scenarios: nonNilCopy(scenarios)}
	var usedAllow, unusedAllow []record.Rule
	for i := range r.Scenarios {
		s := &r.Scenarios[i]
		s.Unchecked = nonNilCopy(s.Unchecked)
		s.Findings = nonNilCopy(s.Findings)
		for j := range s.Findings {
			s.Findings[j].Evidence = nonNilCopy(s.Findings[j].Evidence)
		}
		usedAllow = ordered.Add(usedAllow, s.UsedAllow...)
		// An inconclusive or skipped scenario saw too little to tell whether an entry would match.
		if s.Verdict == judge.Pass || s.Verdict == judge.Fail {
			unusedAllow = ordered.Add(unusedAllow, ordered.Without(s.UnusedAllow, s.AllowOfOtherShards)...)
		}
	}
	r.UnusedAllow = ordered.Without(unusedAllow, usedAllow)
	return r
}

// nonNilCopy copies a list so that it is never null in JSON. Users' scripts iterate over these lists.
func nonNilCopy[T any](list []T) []T { return append([]T{}, list...) }

// Verdict returns the verdict of the whole report: pass, fail or inconclusive.
func (r *Report) Verdict() judge.Verdict {
	switch {
	case r.count(judge.Fail) > 0:
		return judge.Fail
	case r.count(judge.Inconclusive) > 0, len(r.ReasonsIncomplete()) > 0:
		return judge.Inconclusive
	default:
		return judge.Pass
	}
}

// ReasonsIncomplete returns a sentence for each reason why the report cannot count as a pass, even if no scenario failed.
func (r *Report) ReasonsIncomplete() []string {
	var reasons []string
	if r.Interrupted {
		reasons = append(reasons, "The run was interrupted; only the scenarios that finished are here.")
	}
	if len(r.MissingShards) > 0 {
		reasons = append(reasons, "No report was given for shard "+strings.Join(r.MissingShards, ", ")+".")
	}
	if len(r.Scenarios) > 0 && r.count(judge.Skipped) == len(r.Scenarios) {
		reasons = append(reasons, "Every scenario was skipped, so nothing was tested.")
	}
	return reasons
}

func (r *Report) count(verdict judge.Verdict) int {
	n := 0
	for i := range r.Scenarios {
		if r.Scenarios[i].Verdict == verdict {
			n++
		}
	}
	return n
}

// VerdictRank orders verdicts: the worse the verdict, the higher its rank. An unknown verdict has the rank -1.
func VerdictRank(verdict judge.Verdict) int {
	return slices.Index([]judge.Verdict{judge.Skipped, judge.Pass, judge.Inconclusive, judge.Fail}, verdict)
}
