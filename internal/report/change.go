package report

import (
	"slices"

	"github.com/lifecycle/lifecycle/internal/judge"
)

// Change says how a scenario's open findings differ from those in a baseline, which is the report of an earlier run.
type Change struct {
	// New holds the indexes of the scenario's findings that the baseline lacks, or has with a lower severity.
	New []int `json:"new,omitempty"`
	// Gone lists the baseline's findings that this run would have shown, and did not.
	Gone []judge.Finding `json:"gone,omitempty"`
	// Unconfirmed lists the baseline's findings that this run could not have shown, for example because it did not run their
	// probe. They still count as known when this report is used as the next baseline.
	Unconfirmed []judge.Finding `json:"unconfirmed,omitempty"`
	// Excused is set if --fail-on-new kept the scenario from failing, because the baseline has all its failing findings.
	Excused bool `json:"excused,omitempty"`
}

// Absent is a scenario that only the baseline has, with its open findings.
type Absent struct {
	Name     string          `json:"name"`
	Findings []judge.Finding `json:"findings"`
}

// IsExcusedByBaseline reports whether the scenario would have failed, but --fail-on-new was given and the baseline already has
// every finding that fails it.
func (s *Scenario) IsExcusedByBaseline() bool { return s.Change != nil && s.Change.Excused }

// IsNew reports whether the scenario's i-th finding is new since the baseline. It is false if there is no baseline.
func (s *Scenario) IsNew(i int) bool { return s.Change != nil && slices.Contains(s.Change.New, i) }

// ChangeCounts counts a report's open findings by how they relate to the baseline.
type ChangeCounts struct {
	New, Gone, Known, Unconfirmed int
}

// CountChanges sums up the comparison with a baseline. compared is false if there was none.
func (r *Report) CountChanges() (counts ChangeCounts, compared bool) {
	for _, s := range r.Scenarios {
		if s.Change == nil {
			continue
		}
		compared = true
		counts.New += len(s.Change.New)
		counts.Gone += len(s.Change.Gone)
		counts.Known += s.CountOpen() - len(s.Change.New)
		counts.Unconfirmed += len(s.Change.Unconfirmed)
	}
	for _, absent := range r.Absent {
		compared = true
		counts.Unconfirmed += len(absent.Findings)
	}
	return counts, compared
}
