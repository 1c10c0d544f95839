package compare

import (
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/internal/judge"
	"github.com/lifecycle/lifecycle/internal/report"
)

// WithBaseline records in each scenario of r which findings are new and which are gone since the baseline, which is the report
// of an earlier run. It replaces the result of any earlier comparison. With failOnNew, only a new finding can fail a scenario.
func WithBaseline(r, baseline *report.Report, failOnNew bool) {
	earlierRuns := slices.Clone(baseline.Scenarios)
	for _, absent := range baseline.Absent {
		earlierRuns = append(earlierRuns, report.Scenario{
			Result: judge.Result{Name: absent.Name},
			Change: &report.Change{Unconfirmed: absent.Findings},
		})
	}
	for i := range r.Scenarios {
		s := &r.Scenarios[i]
		undoExcuse(s)
		s.Change = changeSince(closestEarlierRun(s, earlierRuns), s)
		if failOnNew && failsOnlyOnKnownFindings(s) {
			excuse(s)
		}
	}
	r.Absent = nil
	for i := range earlierRuns {
		earlier := &earlierRuns[i]
		if slices.ContainsFunc(r.Scenarios, func(s report.Scenario) bool { return sameScenario(&s, earlier) }) {
			continue
		}
		open := slices.DeleteFunc(knownFindings(earlier), func(f judge.Finding) bool { return !report.IsOpen(f) })
		addAbsent(r, report.Absent{Name: earlier.Name, Findings: open})
	}
}

// addAbsent adds the findings of a scenario to r.Absent, without duplicates. It does nothing if r has that scenario itself.
func addAbsent(r *report.Report, absent report.Absent) {
	isPresent := slices.ContainsFunc(r.Scenarios, func(s report.Scenario) bool { return s.Name == absent.Name })
	if isPresent || len(absent.Findings) == 0 {
		return
	}
	at := slices.IndexFunc(r.Absent, func(other report.Absent) bool { return other.Name == absent.Name })
	if at < 0 {
		at = len(r.Absent)
		r.Absent = append(r.Absent, report.Absent{Name: absent.Name})
	}
	listed := &r.Absent[at]
	for i, partner := range pair(absent.Findings, listed.Findings) {
		if partner == unpaired {
			listed.Findings = append(listed.Findings, absent.Findings[i])
		}
	}
}

// closestEarlierRun returns the earlier run of the same scenario on the most similar platform.
// It returns an empty scenario if there is none.
func closestEarlierRun(s *report.Scenario, earlierRuns []report.Scenario) *report.Scenario {
	closest := &report.Scenario{}
	bestScore := -1
	for i := range earlierRuns {
		earlier := &earlierRuns[i]
		if !sameScenario(s, earlier) {
			continue
		}
		if score := similarity(s, earlier); score > bestScore {
			closest = earlier
			bestScore = score
		}
	}
	return closest
}

// similarity scores how well an earlier run serves as a scenario's baseline. Each criterion outweighs all that follow it.
func similarity(s, earlier *report.Scenario) int {
	criteria := []bool{
		earlier.Name == s.Name,
		earlier.Installer == s.Installer,
		earlier.Cluster == s.Cluster,
		earlier.Helm == s.Helm,
		earlier.Kubernetes == s.Kubernetes,
		len(knownFindings(earlier)) > 0,
	}
	score := 0
	for _, met := range criteria {
		score *= 2
		if met {
			score++
		}
	}
	return score
}

// sameScenario reports whether two outcomes belong to one scenario. Their names need not be equal, because a scenario's name
// gets its folders as a prefix whenever it is tested together with another of the same name.
func sameScenario(a, b *report.Scenario) bool {
	if a.Name == b.Name {
		return true
	}
	sameFiles := a.Dir != "" && a.Dir == b.Dir && a.File == b.File
	return sameFiles && (strings.HasSuffix(a.Name, "/"+b.Name) || strings.HasSuffix(b.Name, "/"+a.Name))
}

// failsOnlyOnKnownFindings reports whether a scenario failed, and for no other reason than findings that the baseline has.
func failsOnlyOnKnownFindings(s *report.Scenario) bool {
	if s.Verdict != judge.Fail || s.Error != "" || len(s.Reasons) > 0 {
		return false
	}
	failsOnNew := slices.ContainsFunc(s.Change.New, func(i int) bool { return s.IsFailedBy(s.Findings[i]) })
	return !failsOnNew && slices.ContainsFunc(s.Findings, s.IsFailedBy)
}

// excuse gives a failed scenario the verdict that it would have without its findings.
func excuse(s *report.Scenario) {
	s.Change.Excused = true
	s.Reasons = s.Blocking()
	if len(s.Reasons) > 0 {
		s.Verdict = judge.Inconclusive
		return
	}
	s.Verdict = judge.Pass
	s.Reproduced = slices.ContainsFunc(s.Findings, func(f judge.Finding) bool { return f.Expected })
}

// undoExcuse restores the failure of a scenario that an earlier comparison excused.
func undoExcuse(s *report.Scenario) {
	if s.IsExcusedByBaseline() {
		s.Verdict = judge.Fail
		s.Reasons = nil
		s.Reproduced = false
	}
}
