package report

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/lifecycle/lifecycle/internal/judge"
	"github.com/lifecycle/lifecycle/internal/sys/ordered"
)

// fault is a finding with all the scenarios that showed it. The formats that
// mark a line of a template list faults, so that a matrix marks it only once.
type fault struct {
	// key stays the same from run to run, and when lines move.
	key string
	// scenario and index lead to the gravest of the findings.
	scenario *Scenario
	index    int
	names    []string
}

func (f *fault) finding() judge.Finding { return f.scenario.Findings[f.index] }

func (r *Report) faults() []*fault {
	var faults []*fault
	byKey := map[string]*fault{}
	for n := range r.Scenarios {
		s := &r.Scenarios[n]
		alike := map[string]int{}
		for i, f := range s.Findings {
			key := cmp.Or(s.location(f).File, s.Name) + " " + s.identity(f)
			alike[key]++
			key = fmt.Sprint(key, " ", alike[key])
			known := byKey[key]
			if known == nil {
				known = &fault{key: key, scenario: s, index: i}
				byKey[key] = known
				faults = append(faults, known)
			} else if cmp.Or(urgency(f)-urgency(known.finding()), s.novelty(i)-known.scenario.novelty(known.index)) > 0 {
				known.scenario, known.index = s, i
			}
			known.names = ordered.Add(known.names, s.Name)
		}
	}
	return faults
}

func urgency(f judge.Finding) int {
	if f.Allowed != "" || f.Expected {
		return -1
	}
	return slices.Index([]judge.Severity{judge.Note, judge.Warning, judge.Error}, f.Severity)
}

// novelty ranks a new finding above a known one, and that above one that a baseline excuses.
func (s *Scenario) novelty(i int) int {
	switch {
	case s.isNew(i):
		return 1
	case s.excused():
		return -1
	default:
		return 0
	}
}
