package assert

import (
	"cmp"
	"fmt"
	"path"
	"strings"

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

func matches(rule record.Rule, f *fault) bool {
	if rule.Check != f.Check || rule.Code != "" && rule.Code != f.Code || !strings.Contains(f.Message, rule.Message) {
		return false
	}
	// path.Match stops * at a slash, and here it should not.
	flat := strings.NewReplacer("/", "\x00")
	matched, err := path.Match(flat.Replace(cmp.Or(rule.Object, "*")), flat.Replace(f.Object.String()))
	return err == nil && matched
}

func describe(rule record.Rule) string {
	text := rule.Check
	if rule.Code != "" {
		text += " (" + rule.Code + ")"
	}
	if rule.Object != "" {
		text += " on " + rule.Object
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
