// Package adopt writes what a run found into the user's repository: as "allow"
// entries of a .lifecycle.yaml, or as a regression scenario that expects it.
package adopt

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/lifecycle/lifecycle/internal/judge"
	"github.com/lifecycle/lifecycle/internal/plan/scenariofile"
	"github.com/lifecycle/lifecycle/internal/report"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// appendRules adds a rule for each finding that is at least as grave as least,
// is not allowed, and is not covered by one of the rules already.
func appendRules(rules []scenariofile.Rule, outcome report.Scenario, least judge.Severity, reason string) []scenariofile.Rule {
	for _, finding := range outcome.Findings {
		if finding.Allowed != "" || finding.Severity != judge.Error && finding.Severity != least {
			continue
		}
		rule := scenariofile.Rule{
			Check:  finding.Check,
			Code:   finding.Code,
			Object: finding.ID.Object.Kind + "/" + strings.ReplaceAll(finding.ID.Object.Name, "/", "*"),
			Reason: reason,
		}
		if !strings.Contains(finding.Release, "*") && finding.Probe != record.ProbeLongName {
			rule.Release = finding.Release
		}
		if !slices.Contains(rules, rule) {
			rules = append(rules, rule)
		}
	}
	return rules
}

// covered reports whether one of the entries allows all that a rule does.
func covered(rule scenariofile.Rule, entries []scenariofile.Rule) bool {
	return slices.ContainsFunc(entries, func(entry scenariofile.Rule) bool {
		return entry.Check == rule.Check && cmp.Or(entry.Code, rule.Code) == rule.Code && cmp.Or(entry.Object, rule.Object) == rule.Object && entry.Message == "" &&
			cmp.Or(entry.Release, rule.Release) == rule.Release
	})
}

// Doubts says why a scenario would be inconclusive even with all its findings
// allowed or expected. A failure hides that, until the failure is accepted.
func Doubts(outcome report.Scenario) []string {
	if outcome.Recording == nil {
		switch {
		case outcome.Error != "":
			return []string{outcome.Error}
		case outcome.Verdict == judge.Inconclusive:
			return outcome.Reasons
		default:
			return outcome.Blocking()
		}
	}
	lenient := *outcome.Recording
	lenient.Policy = record.Policy{Severity: lenient.Policy.Severity}
	lenient.Policy.Allow = slices.DeleteFunc(slices.Clone(outcome.Recording.Policy.Allow), func(rule record.Rule) bool { return rule.Gap == "" })
	for _, check := range scenariofile.CheckNames() {
		lenient.Policy.Allow = append(lenient.Policy.Allow, record.Rule{Check: check, Reason: acceptedReason})
	}
	if result := judge.Judge(&lenient, judge.Error); result.Verdict == judge.Inconclusive {
		return result.Reasons
	}
	return nil
}

func encode(value any) (string, error) {
	var text strings.Builder
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	err := errors.Join(encoder.Encode(value), encoder.Close())
	return text.String(), err
}
