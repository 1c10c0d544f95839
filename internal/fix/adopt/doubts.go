package adopt

import (
	"slices"

	"github.com/lifecycle/lifecycle/internal/judge"
	"github.com/lifecycle/lifecycle/internal/model/catalog"
	"github.com/lifecycle/lifecycle/internal/plan/scenariofile"
	"github.com/lifecycle/lifecycle/internal/report"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// Doubts returns the reasons why a scenario would be inconclusive or invalid even if all its findings were allowed.
// A failing verdict hides those reasons, so they would otherwise surprise the user once the findings are accepted.
func Doubts(outcome report.Scenario) []string {
	switch {
	case outcome.Recording != nil:
		result := judge.Judge(withAllFindingsAllowed(outcome.Recording), judge.Error)
		if result.Verdict == judge.Inconclusive {
			return result.Reasons
		}
		return nil
	case outcome.Error != "":
		return []string{outcome.Error}
	case outcome.Verdict == judge.Inconclusive:
		return outcome.Reasons
	default:
		return outcome.Blocking()
	}
}

// withAllFindingsAllowed returns a copy of a recording whose policy allows every finding and expects none.
// The policy keeps its severities and the gaps that it allows.
func withAllFindingsAllowed(recording *record.Recording) *record.Recording {
	policy := record.Policy{Severity: recording.Policy.Severity}
	for _, rule := range recording.Policy.Allow {
		if rule.Gap != "" {
			policy.Allow = append(policy.Allow, rule)
		}
	}
	for _, check := range scenariofile.CheckNames() {
		policy.Allow = append(policy.Allow, record.Rule{Check: check, Reason: acceptedReason})
	}
	lenient := *recording
	lenient.Policy = policy
	return &lenient
}

// NeverInstalls reports whether a scenario's own values failed to install. Once that is allowed, it passes with nothing tested.
func NeverInstalls(outcome report.Scenario) bool {
	return slices.ContainsFunc(outcome.Findings, func(f judge.Finding) bool {
		isOrdinary := f.Probe == "" && len(f.Values) == 0
		return isOrdinary && f.Severity == judge.Error && catalog.CheckNamed(f.Check).Role.Has(catalog.FailedInstall)
	})
}
