package released

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/lifecycle/lifecycle/internal/judge"
	"github.com/lifecycle/lifecycle/internal/report"
	"github.com/lifecycle/lifecycle/internal/report/compare"
)

// judgedAgain returns today's report of the recordings in a stored one. It also counts the stored findings that are open.
// The "expect" entries of both are dropped, since a baseline compares no expected finding.
func judgedAgain(old *report.Report) (today *report.Report, open int) {
	var scenarios []report.Scenario
	for _, s := range old.Scenarios {
		s.Recording.Policy.Expect = nil
		scenarios = append(scenarios, report.Judged(judge.Judge(s.Recording, judge.Error), s.Recording))
	}
	dropExpectations(old)
	for _, s := range old.Scenarios {
		open += s.CountOpen()
	}
	return report.New(scenarios...), open
}

func dropExpectations(r *report.Report) {
	r.Absent = nil
	for i := range r.Scenarios {
		s := &r.Scenarios[i]
		s.Change = nil
		for j := range s.Findings {
			s.Findings[j].Expected = false
		}
	}
}

func TestAStoredBaselinePairsWithTodaysFindings(t *testing.T) {
	for _, archive := range archives {
		dir, old := stored(t, archive)
		today, open := judgedAgain(old)
		wantAllKnown := func(form string) {
			baseline, err := report.LoadFindings(dir)
			if err != nil {
				t.Fatal(err)
			}
			dropExpectations(baseline)
			compare.WithBaseline(today, baseline, true)
			if got, _ := today.CountChanges(); open == 0 || got != (report.ChangeCounts{Known: open}) {
				t.Errorf("%s %s: got %+v, want %d known findings and no others", archive, form, got, open)
			}
		}
		wantAllKnown("with its recordings")
		if err := os.RemoveAll(filepath.Join(dir, report.RecordingsDir)); err != nil {
			t.Fatal(err)
		}
		wantAllKnown("without its recordings")
	}
}
