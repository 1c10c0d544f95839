// Package adopt writes what a run found into the user's repository: either as "allow" entries
// in a .lifecycle.yaml, or as a regression scenario that expects those findings.
package adopt

import (
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/internal/judge"
	"github.com/lifecycle/lifecycle/internal/model/randomname"
	"github.com/lifecycle/lifecycle/internal/plan/scenariofile"
	"github.com/lifecycle/lifecycle/internal/text/glob"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// rulesFor returns rules that match findings, without duplicates. It covers each error that is not allowed yet,
// and each such warning too if minSeverity is judge.Warning.
func rulesFor(findings []judge.Finding, minSeverity judge.Severity, reason string) []scenariofile.Rule {
	var rules []scenariofile.Rule
	for _, finding := range findings {
		severeEnough := finding.Severity == judge.Error || finding.Severity == minSeverity
		if finding.Allowed != "" || !severeEnough {
			continue
		}
		rule := ruleFor(finding)
		rule.Reason = reason
		if !slices.Contains(rules, rule) {
			rules = append(rules, rule)
		}
	}
	return rules
}

// ruleFor returns a rule that matches a finding in later runs too. The finding's key has a "*" in place of each random part of
// a name, and the rule uses that as a glob.
func ruleFor(finding judge.Finding) scenariofile.Rule {
	key := finding.Key()
	// A slash in the name would make the glob look like a name with a namespace.
	name := strings.ReplaceAll(key.ID.Object.Name, "/", "*")
	rule := scenariofile.Rule{Check: key.ID.Check, Code: key.Code, Object: key.ID.Object.Kind + "/" + name}
	// The release field of a rule takes no glob. It is therefore left out if the release's name is random, or if the
	// long-name probe has replaced that name.
	if !strings.Contains(finding.Release, randomname.Wildcard) && finding.Probe != record.ProbeLongName {
		rule.Release = finding.Release
	}
	return rule
}

// isCovered reports whether one of the existing entries already matches every finding that a rule matches.
func isCovered(rule scenariofile.Rule, entries []scenariofile.Rule) bool {
	return slices.ContainsFunc(entries, func(entry scenariofile.Rule) bool {
		coversCode := entry.Code == "" || entry.Code == rule.Code
		coversRelease := entry.Release == "" || entry.Release == rule.Release
		coversObject := entry.Object == "" || glob.Match(entry.Object, rule.Object)
		return entry.Check == rule.Check && entry.Message == "" && coversCode && coversRelease && coversObject
	})
}
