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

// OutcomesOf returns the outcomes that a report has for the given scenarios, and the names of the scenarios that it lacks.
func OutcomesOf(scenarios []*scenario.Scenario, r *report.Report) (outcomes []report.Scenario, missing []string) {
	for _, outcome := range r.Scenarios {
		if slices.ContainsFunc(scenarios, func(s *scenario.Scenario) bool { return isOutcomeOf(outcome, s) }) {
			outcomes = append(outcomes, outcome)
		}
	}
	for _, s := range scenarios {
		if !slices.ContainsFunc(outcomes, func(outcome report.Scenario) bool { return isOutcomeOf(outcome, s) }) {
			missing = append(missing, s.Name)
		}
	}
	return outcomes, missing
}

// scenarioOf returns the scenario that an outcome belongs to, or nil.
func scenarioOf(outcome report.Scenario, scenarios []*scenario.Scenario) *scenario.Scenario {
	at := slices.IndexFunc(scenarios, func(s *scenario.Scenario) bool { return s.Name == outcome.Name })
	if at < 0 {
		at = slices.IndexFunc(scenarios, func(s *scenario.Scenario) bool { return isOutcomeOf(outcome, s) })
	}
	if at < 0 {
		return nil
	}
	return scenarios[at]
}

// isOutcomeOf reports whether an outcome in a report belongs to a scenario.
func isOutcomeOf(outcome report.Scenario, s *scenario.Scenario) bool {
	// Cleaning the path as an absolute one removes any leading "..".
	reportedPath := strings.TrimPrefix(path.Clean("/"+cmp.Or(outcome.File, outcome.Dir)), "/")
	if reportedPath == "" {
		return outcome.Name == s.Name
	}
	// The report may come from another checkout, so only the ends of the paths can be compared.
	pathMatches := slices.ContainsFunc([]string{s.File, s.Dir(), s.Chart.Ref}, func(ownPath string) bool {
		return hasPathSuffix(filepath.ToSlash(ownPath), reportedPath)
	})
	// When two scenarios that run together have the same name, each name is prefixed with its folders.
	// So either name may be the longer one.
	nameMatches := hasPathSuffix(outcome.Name, s.Name) || hasPathSuffix(s.Name, outcome.Name)
	return pathMatches && nameMatches
}

// hasPathSuffix reports whether a slash-separated path ends with all the elements of suffix.
func hasPathSuffix(whole, suffix string) bool { return strings.HasSuffix("/"+whole, "/"+suffix) }
