package judge

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/internal/model/catalog"
	"github.com/lifecycle/lifecycle/internal/text/glob"
	"github.com/lifecycle/lifecycle/pkg/record"
)

func (j *judgement) applyPolicy(f *fault) {
	for i, rule := range j.policy.Expect {
		if matches(rule, f) {
			f.Expected, j.expectMet[i] = true, true
		}
	}
	for i, rule := range j.policy.Allow {
		if matches(rule, f) {
			f.Allowed, j.allowUsed[i] = cmp.Or(f.Allowed, rule.Reason, "no reason given"), true
		}
	}
}

// allowGap has a gap that an entry accepts block nothing.
func (j *judgement) allowGap(g *gap) {
	for i, rule := range j.policy.Allow {
		if rule.Gap == string(g.kind.name) && slices.Contains(catalog.AllowedGaps(), rule.Gap) && describes(rule, g.object, g.message) {
			g.allowed, g.blocking, j.allowUsed[i] = cmp.Or(g.allowed, rule.Reason, "no reason given"), false, true
		}
	}
}

func matches(rule record.Rule, f *fault) bool {
	return rule.Check == f.Check && cmp.Or(rule.Code, f.Code) == f.Code && cmp.Or(rule.Release, f.ID.Release) == f.ID.Release && describes(rule, f.Object, f.Message)
}

func describes(rule record.Rule, object record.Ref, message string) bool {
	return glob.Match(cmp.Or(rule.Object, "*"), object.String()) && strings.Contains(message, rule.Message)
}

func describe(rule record.Rule) string {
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

// weight is how much a fault counts towards the verdict.
func (f *fault) weight() int {
	if f.Allowed != "" || f.Expected {
		return 0
	}
	return f.Severity.rank()
}
