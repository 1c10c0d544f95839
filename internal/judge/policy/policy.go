// Package policy applies a scenario's "severity", "allow" and "expect" to findings and gaps.
package policy

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/lifecycle/lifecycle/internal/judge/finding"
	"github.com/lifecycle/lifecycle/internal/judge/gaps"
	"github.com/lifecycle/lifecycle/internal/text/glob"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// Policy is a scenario's policy, with a record of which entries have matched so far.
type Policy struct {
	rules  record.Policy
	failOn finding.Severity
	// allowUsed and expectMet have one element for each entry of "allow" and of "expect".
	allowUsed, expectMet []bool
}

// New returns a policy under which a finding fails the scenario if it is at least as severe as failOn. An empty failOn means
// Error.
func New(rules record.Policy, failOn finding.Severity) *Policy {
	if failOn.Rank() == 0 {
		failOn = finding.Error
	}
	return &Policy{
		rules:     rules,
		failOn:    failOn,
		allowUsed: make([]bool, len(rules.Allow)),
		expectMet: make([]bool, len(rules.Expect)),
	}
}

// FailOn returns the least severity that fails the scenario.
func (p *Policy) FailOn() finding.Severity { return p.failOn }

// Fails reports whether a finding fails the scenario.
func (p *Policy) Fails(draft *finding.Draft) bool { return draft.EffectiveRank() >= p.failOn.Rank() }

// OverrideSeverity gives a finding the severity that the scenario sets for its check and code, as in "leftover/lock", or else
// for its check. A note says that something is by design, so only a setting that names its code turns it into a fault.
func (p *Policy) OverrideSeverity(draft *finding.Draft) {
	ofCode := finding.Severity(p.rules.Severity[draft.Check.Name+"/"+draft.Code])
	ofCheck := finding.Severity(p.rules.Severity[draft.Check.Name])
	switch {
	case ofCode.Rank() > 0:
		draft.Severity = ofCode
	case ofCheck.Rank() > 0 && draft.Severity != finding.Note:
		draft.Severity = ofCheck
	}
}

// noReason stands for the reason of an "allow" entry that gives none.
const noReason = "no reason given"

// MatchFinding marks a finding as expected or allowed if an entry matches it.
func (p *Policy) MatchFinding(draft *finding.Draft) {
	for i, rule := range p.rules.Expect {
		if matchesFinding(rule, draft) {
			draft.Expected = true
			p.expectMet[i] = true
		}
	}
	for i, rule := range p.rules.Allow {
		if draft.Check.SameFault(rule.Code, draft.Code) {
			rule.Code = draft.Code
		}
		if matchesFinding(rule, draft) {
			draft.Allowed = cmp.Or(draft.Allowed, rule.Reason, noReason)
			p.allowUsed[i] = true
		}
	}
}

// MatchGap marks a gap as allowed if an entry matches it. An allowed gap does not block the verdict.
func (p *Policy) MatchGap(gap *gaps.Gap) {
	if gap.Type.NeverAllowed {
		return
	}
	for i, rule := range p.rules.Allow {
		if rule.Gap == string(gap.Type.Kind) && matchesObjectAndMessage(rule, gap.Object, gap.Message) {
			gap.Allowed = cmp.Or(gap.Allowed, rule.Reason, noReason)
			gap.Blocking = false
			p.allowUsed[i] = true
		}
	}
}

// UnusedAllow returns the "allow" entries that have matched nothing.
func (p *Policy) UnusedAllow() []record.Rule {
	var unused []record.Rule
	for i, rule := range p.rules.Allow {
		if !p.allowUsed[i] {
			unused = append(unused, rule)
		}
	}
	return unused
}

// UnmetExpectations returns a sentence for each "expect" entry that has matched nothing.
func (p *Policy) UnmetExpectations() []string {
	var sentences []string
	for i, rule := range p.rules.Expect {
		if !p.expectMet[i] {
			sentences = append(sentences, "Expected "+describeRule(rule)+", but there was no such finding.")
		}
	}
	return sentences
}

func matchesFinding(rule record.Rule, draft *finding.Draft) bool {
	codeMatches := rule.Code == "" || rule.Code == draft.Code
	releaseMatches := rule.Release == "" || rule.Release == draft.ID.Release
	return rule.Check == draft.Check.Name && codeMatches && releaseMatches &&
		matchesObjectAndMessage(rule, draft.Object, draft.Message())
}

func matchesObjectAndMessage(rule record.Rule, object record.Ref, message string) bool {
	return glob.Match(cmp.Or(rule.Object, "*"), object.String()) && strings.Contains(message, rule.Message)
}

func describeRule(rule record.Rule) string {
	text := rule.Check
	if rule.Code != "" {
		text += " (" + rule.Code + ")"
	}
	if rule.Object != "" {
		text += " on " + rule.Object
	}
	if rule.Release != "" {
		text += " of the release " + rule.Release
	}
	if rule.Message != "" {
		text += fmt.Sprintf(" with %q in its message", rule.Message)
	}
	return text
}
