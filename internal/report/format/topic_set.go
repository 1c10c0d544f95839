package format

import (
	"cmp"
	"maps"
	"slices"

	"github.com/lifecycle/lifecycle/internal/judge"
	"github.com/lifecycle/lifecycle/internal/report"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// topicsOf returns the rows of a report's summary, ordered by category and then by how many scenarios have them.
func topicsOf(r *report.Report) []*topic {
	set := topicSet{}
	for i := range r.Scenarios {
		s := &r.Scenarios[i]
		// A single scenario is printed in full above the summary, which then adds only the baseline's findings.
		if len(r.Scenarios) > 1 {
			set.addFindings(s, categoryOf)
			set.addReasons(s)
		}
		if s.Change != nil {
			set.addBaselineFindings(goneFindings, s.Name, s.Change.Gone)
			set.addBaselineFindings(unconfirmedFindings, s.Name, s.Change.Unconfirmed)
		}
	}
	for _, absent := range r.Absent {
		set.addBaselineFindings(unconfirmedFindings, absent.Name, absent.Findings)
	}
	return slices.SortedFunc(maps.Values(set), func(a, b *topic) int {
		return cmp.Or(
			cmp.Compare(a.category, b.category),
			cmp.Compare(len(b.scenarioNames()), len(a.scenarioNames())),
			cmp.Compare(b.count(), a.count()),
			cmp.Compare(a.title, b.title),
		)
	})
}

// topicSet collects the topics of a report. All of one scenario must be added before the next.
type topicSet map[topicKey]*topic

type topicKey struct {
	category category
	title    string
}

// entry returns a scenario's entry in a topic. It creates the topic and the entry if necessary.
func (set topicSet) entry(c category, title string, s *report.Scenario) *topicEntry {
	key := topicKey{c, title}
	t := set[key]
	if t == nil {
		t = &topic{category: c, title: title}
		set[key] = t
	}
	if len(t.entries) == 0 || t.entries[len(t.entries)-1].scenario != s {
		t.entries = append(t.entries, &topicEntry{scenario: s})
	}
	return t.entries[len(t.entries)-1]
}

// addFindings adds a scenario's findings. A consequence goes into the topic of its cause, unless it is more urgent.
func (set topicSet) addFindings(s *report.Scenario, categoryOf func(finding) category) {
	type placement struct {
		category category
		entry    *topicEntry
	}
	placements := map[judge.ID]placement{}
	for _, f := range findingsOf(s) {
		own := categoryOf(f)
		at, causeIsListed := placements[f.Cause]
		joinsCause := causeIsListed && f.Cause.Check != "" && own >= at.category
		if !joinsCause {
			at = placement{own, set.entry(own, categories[own].titleOf(f.Finding), s)}
			at.entry.causes++
			if s.IsRepairable(f.index) {
				at.entry.repairableCauses++
			}
		}
		at.entry.findings = append(at.entry.findings, f)
		placements[f.ID] = at
	}
}

// addBaselineFindings adds findings that the baseline has and this run does not.
func (set topicSet) addBaselineFindings(c category, scenarioName string, findings []judge.Finding) {
	s := &report.Scenario{Result: judge.Result{Name: scenarioName, Findings: findings}}
	set.addFindings(s, func(finding) category { return c })
}

// addReasons adds the reasons for a scenario's verdict that are not findings, and what its run could not see.
func (set topicSet) addReasons(s *report.Scenario) {
	switch {
	case s.Error != "":
		entry := set.entry(invalidScenarios, "bad input", s)
		entry.sentences = []string{s.Error}
		entry.next = nextStep(s)
	case s.Verdict == judge.Inconclusive:
		entry := set.entry(inconclusiveScenarios, inconclusiveTitle(s), s)
		entry.sentences = s.Reasons
		entry.next = nextStep(s)
	case s.Verdict == judge.Skipped:
		set.entry(skippedScenarios, "does not apply", s).sentences = s.Reasons
	case len(s.Reasons) > 0:
		set.entry(unmetExpectations, "expected, and not found", s).sentences = s.Reasons
	}
	if gaps := gapLines(s); len(gaps) > 0 {
		set.entry(uncheckedGaps, "what a run could not see", s).sentences = gaps
	}
}

// inconclusiveTitle returns the kind of a scenario's first blocking gap. A scenario that has none did not run.
func inconclusiveTitle(s *report.Scenario) string {
	i := slices.IndexFunc(s.Gaps, func(gap record.Gap) bool { return gap.Blocking })
	if i < 0 {
		return notRun
	}
	return cmp.Or(string(s.Gaps[i].Kind), "too little was seen")
}
