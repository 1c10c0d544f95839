package plant

import (
	"cmp"
	"regexp/syntax"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/lifecycle/lifecycle/internal/sys/ordered"
)

// maxSamples bounds the texts that are made up for one pattern, and the names for one script.
const maxSamples = 6

// Names returns names that a script's filters would keep among the lines of "kubectl get".
func Names(patterns []string) (names []string) {
	// These are the operators of grep's basic regular expressions.
	fromBasic := strings.NewReplacer(`\|`, "|", `\(`, "(", `\)`, ")", `\+`, "+", `\?`, "?", `\{`, "{", `\}`, "}")
	for _, pattern := range patterns {
		for _, text := range matching(fromBasic.Replace(pattern)) {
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
	names = names[:min(len(names), maxSamples)]
	// If the script pipes one filter into another, only a name that meets them all gets through.
	if joined := strings.Join(names, "-"); len(names) > 1 && len(joined) <= validation.DNS1123LabelMaxLength {
		names = append(names, joined)
	}
	return names
}

// matching returns short texts that a regular expression matches, one for each alternative.
func matching(pattern string) []string {
	parsed, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return nil
	}
	return samples(parsed.Simplify())
}

func samples(re *syntax.Regexp) (texts []string) {
	switch re.Op {
	case syntax.OpLiteral:
		return []string{string(re.Rune)}
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return []string{"a"}
	case syntax.OpCharClass:
		return []string{characterIn(re.Rune)}
	case syntax.OpCapture, syntax.OpPlus:
		return samples(re.Sub[0])
	case syntax.OpAlternate:
		for _, sub := range re.Sub {
			texts = append(texts, samples(sub)...)
		}
		return texts[:min(len(texts), maxSamples)]
	case syntax.OpConcat:
		texts = []string{""}
		for _, sub := range re.Sub {
			texts = combinations(texts, samples(sub))
		}
		return texts
	}
	return []string{""} // an anchor, or something optional
}

// characterIn returns a character of a class, if possible one that a name may have. The class is given as pairs of bounds.
func characterIn(ranges []rune) string {
	for _, c := range "0123456789abcdefghijklmnopqrstuvwxyz- " {
		for i := 0; i < len(ranges); i += 2 {
			if ranges[i] <= c && c <= ranges[i+1] {
				return string(c)
			}
		}
	}
	return string(ranges[:min(1, len(ranges))])
}

// combinations returns the first few texts that consist of one of the starts and one of the ends.
func combinations(starts, ends []string) []string {
	var texts []string
	for _, end := range ends {
		for _, start := range starts {
			texts = append(texts, start+end)
		}
	}
	return texts[:min(len(texts), maxSamples)]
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
