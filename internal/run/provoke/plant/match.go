package plant

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/lifecycle/lifecycle/internal/sys/ordered"
	"github.com/lifecycle/lifecycle/internal/text/matching"
)

// maxNames bounds the names that are made up for one script.
const maxNames = 6

// Names returns names that a script's filters would keep among the lines of "kubectl get".
func Names(patterns []string) (names []string) {
	// These are the operators of grep's basic regular expressions.
	fromBasic := strings.NewReplacer(`\|`, "|", `\(`, "(", `\)`, ")", `\+`, "+", `\?`, "?", `\{`, "{", `\}`, "}")
	for _, pattern := range patterns {
		for _, text := range matching.Texts(fromBasic.Replace(pattern), 0) {
			// With "-o name", a line is "kind/name".
			name := strings.TrimSpace(text[strings.LastIndex(text, "/")+1:])
			if strings.HasPrefix(name, "-") || strings.HasPrefix(name, ".") {
				name = "a" + name
			}
			if strings.HasSuffix(name, "-") || strings.HasSuffix(name, ".") {
				name += "0"
			}
			if len(name) > 1 && len(validation.IsDNS1123Subdomain(name)) == 0 && !slices.Contains([]string{"true", "false"}, name) {
				names = ordered.Add(names, name)
			}
		}
	}
	names = names[:min(len(names), maxNames)]
	// If the script pipes one filter into another, only a name that meets them all gets through.
	if joined := strings.Join(names, "-"); len(names) > 1 && len(joined) <= validation.DNS1123LabelMaxLength {
		names = append(names, joined)
	}
	return names
}

// SiblingNames returns the names that a second release would have for what a script's filters select, for each filter that has
// the release's name before a dash. That release's name is this one's, followed by "-other".
func SiblingNames(patterns []string, release string) (names []string) {
	for _, pattern := range patterns {
		for _, name := range Names([]string{pattern}) {
			if at := strings.LastIndex(name, release+"-"); at >= 0 {
				names = ordered.Add(names, name[:at]+release+"-other"+name[at+len(release):])
			}
		}
	}
	return names
}

// Labels returns labels that a selector matches.
func Labels(selector labels.Selector) map[string]string {
	set := map[string]string{}
	requirements, _ := selector.Requirements()
	for _, r := range requirements {
		switch values := r.Values().List(); r.Operator() {
		case selection.Equals, selection.DoubleEquals, selection.In:
			// If there are several terms for one key, the value must meet them all.
			i := slices.IndexFunc(values, func(value string) bool {
				return !slices.ContainsFunc(requirements, func(other labels.Requirement) bool {
					return other.Key() == r.Key() && !other.Matches(labels.Set{r.Key(): value})
				})
			})
			set[r.Key()] = values[max(i, 0)]
		case selection.GreaterThan:
			set[r.Key()] = values[0] + "1"
		case selection.LessThan:
			set[r.Key()] = "0"
		case selection.Exists:
			set[r.Key()] = cmp.Or(set[r.Key()], "any")
		}
	}
	return set
}
