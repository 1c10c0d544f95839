// Package adopt writes what a run found into the user's repository: as "allow"
// entries of a .lifecycle.yaml, or as a regression scenario that expects it.
package adopt

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lifecycle/lifecycle/internal/report"
	"github.com/lifecycle/lifecycle/internal/scenariofile"
	"github.com/lifecycle/lifecycle/pkg/assert"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// appendRules adds a rule for each finding that is at least as grave as least,
// is not allowed, and is not covered by one of the rules already.
func appendRules(rules []scenariofile.Rule, outcome report.Scenario, least assert.Severity, reason string) []scenariofile.Rule {
	for _, finding := range outcome.Findings {
		if finding.Allowed != "" || finding.Severity != assert.Error && finding.Severity != least {
			continue
		}
		rule := scenariofile.Rule{
			Check:  finding.Check,
			Object: Glob(finding.Object, outcome.Recording),
			Reason: reason,
		}
		if !slices.Contains(rules, rule) {
			rules = append(rules, rule)
		}
	}
	return rules
}

// Doubts says why a scenario would be inconclusive even with all its findings
// allowed or expected. A failure hides that, until the failure is accepted.
func Doubts(outcome report.Scenario) []string {
	if outcome.Recording == nil {
		if outcome.Error != "" {
			return []string{outcome.Error}
		}
		return outcome.Reasons
	}
	lenient := *outcome.Recording
	lenient.Policy = record.Policy{Severity: lenient.Policy.Severity}
	for _, check := range scenariofile.CheckNames() {
		lenient.Policy.Allow = append(lenient.Policy.Allow, record.Rule{Check: check, Reason: acceptedReason})
	}
	if result := assert.Judge(&lenient, assert.Error); result.Verdict == assert.Inconclusive {
		return result.Reasons
	}
	return nil
}

var uuid = regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)

// Glob returns a "Kind/name" for an object that also matches it in the next run,
// which has another namespace and other generated suffixes.
func Glob(ref record.Ref, recording *record.Recording) string {
	name := ref.Name
	lifecycles := append([]*record.Recording{recording}, recording.Probes...)
	for _, lifecycle := range lifecycles {
		for _, object := range lifecycle.Objects {
			var state metav1.PartialObjectMetadata
			if object.Kind == ref.Kind && object.Name == ref.Name && object.Decode(&state) == nil && state.GenerateName != "" {
				name = state.GenerateName + "*"
			}
		}
	}
	var namespaces []string
	for _, lifecycle := range lifecycles {
		for _, release := range append([]record.Release{lifecycle.Release}, lifecycle.Neighbours...) {
			namespaces = append(namespaces, release.Namespace, release.ContextNamespace)
		}
	}
	// The longest first, since one may be another with a suffix.
	slices.SortFunc(namespaces, func(a, b string) int { return len(b) - len(a) })
	for _, namespace := range namespaces {
		if namespace != "" && !fixed(namespace, recording) {
			name = strings.ReplaceAll(name, namespace, "*")
		}
	}
	// A slash would make the glob look like a name with a namespace.
	return ref.Kind + "/" + strings.ReplaceAll(uuid.ReplaceAllString(name, "*"), "/", "*")
}

// fixed reports whether a namespace was evidently named by the user after the
// release, as in "-n shop". Taking that out would leave a glob that matches too much.
func fixed(namespace string, recording *record.Recording) bool {
	return strings.Contains(recording.Release.Name, namespace) || strings.Contains(recording.Release.Chart, namespace)
}

func encode(value any) (string, error) {
	var text strings.Builder
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	err := errors.Join(encoder.Encode(value), encoder.Close())
	return text.String(), err
}
