package fix

import (
	"github.com/lifecycle/lifecycle/internal/plan/scenario"
	"github.com/lifecycle/lifecycle/internal/report"
)

// Repairable returns the indexes of those of a scenario's findings that Repair would remove without --destroy-data.
func Repairable(s *scenario.Scenario, outcome report.Scenario) []int {
	t := newTrial(newWorkspace(s), []report.Scenario{outcome}, false)
	return t.repairable(func(p problem) bool { return t.whyNotTried(p, Options{}) == "" })
}

// Offered is like Repairable, for a saved recording whose chart is not available. It assumes that
// the edits apply to the chart's files.
func Offered(outcome report.Scenario) []int {
	t := newTrial(newWorkspace(), []report.Scenario{outcome}, false)
	return t.repairable(func(p problem) bool { return outcome.Dir != "" && p.whyNotTried(Options{}) == "" })
}

// repairable returns the indexes of the findings whose root cause canTry accepts. The trial must have exactly one scenario.
func (t *trial) repairable(canTry func(problem) bool) (indexes []int) {
	possible := map[problemKey]bool{}
	for _, p := range t.problems { // causes come first
		if root := t.rootCause(p); root.key() == p.key() {
			possible[p.key()] = canTry(p)
		} else {
			possible[p.key()] = possible[root.key()]
		}
	}
	outcome := t.outcomes[0]
	for i, f := range outcome.Findings {
		if possible[problemKey{outcome.Name, f.Key()}] && isProblem(f) && !f.Expected {
			indexes = append(indexes, i)
		}
	}
	return indexes
}
