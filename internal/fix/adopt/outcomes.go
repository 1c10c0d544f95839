package adopt

import (
	"cmp"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/internal/plan/scenario"
	"github.com/lifecycle/lifecycle/internal/report"
)

// OutcomesOf returns what a report says of the scenarios, and the names of those that it lacks.
func OutcomesOf(scenarios []*scenario.Scenario, r *report.Report) (outcomes []report.Scenario, missing []string) {
	for _, outcome := range r.Scenarios {
		if slices.ContainsFunc(scenarios, func(s *scenario.Scenario) bool { return isOf(outcome, s) }) {
			outcomes = append(outcomes, outcome)
		}
	}
	for _, s := range scenarios {
		if !slices.ContainsFunc(outcomes, func(outcome report.Scenario) bool { return isOf(outcome, s) }) {
			missing = append(missing, s.Name)
		}
	}
	return outcomes, missing
}

// isOf reports whether an outcome is a scenario's. The report may come from another checkout, so
// only the ends of paths agree; and a name is longer in a run that has another of that name.
func isOf(outcome report.Scenario, s *scenario.Scenario) bool {
	// Cleaning from the root drops each leading "..".
	place := strings.TrimPrefix(path.Clean("/"+cmp.Or(outcome.File, outcome.Dir)), "/")
	if place == "" {
		return outcome.Name == s.Name
	}
	there := slices.ContainsFunc([]string{s.File, s.Dir(), s.Chart.Ref}, func(own string) bool { return endsIn(filepath.ToSlash(own), place) })
	return there && (endsIn(outcome.Name, s.Name) || endsIn(s.Name, outcome.Name))
}

func endsIn(whole, end string) bool { return strings.HasSuffix("/"+whole, "/"+end) }
