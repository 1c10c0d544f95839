package edit

import (
	"regexp"
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/internal/model/kube"
)

// WrittenNamespace returns how an object's namespace is written, without quotes, or "" if it has none or several.
func (t Template) WrittenNamespace() string {
	line := only(t.Children(t.Path("metadata"), "namespace"))
	if line < 0 || t.Manifest.Namespace == "" {
		return ""
	}
	return withoutQuote(unquoted(t.Value(line)))
}

// NamespaceExpression returns WrittenNamespace if that holds in any template of the object's chart.
func (t Template) NamespaceExpression() string {
	written := t.WrittenNamespace()
	if written == "" || !t.portable(t.Path("metadata", "namespace"), written) {
		return ""
	}
	return written
}

// portable reports whether an expression from a line means the same at the top of another template.
func (t Template) portable(line int, expression string) bool {
	return !variable.MatchString(expression) && !t.rebound(line)
}

// withoutQuote drops the quote function from an expression, so that the expression can be a part of a longer text.
func withoutQuote(expression string) string {
	return strings.NewReplacer(" | quote", "", "| quote", "", "|quote", "").Replace(expression)
}

// literalsOf returns the text before, between and after the actions of a line.
func literalsOf(line string) (literals []string) {
	OutsideActions(line, func(literal string) string {
		literals = append(literals, literal)
		return literal
	})
	return literals
}

// SpellingInPod returns the expression from which a word in the commands or the environment of
// the object's pod was rendered, or "" if no line shows that. It holds in any template of the chart.
func (t Template) SpellingInPod(word string) string {
	if t.Manifest == nil {
		return ""
	}
	spec := kube.PodSpec(t.Manifest.Ref, t.Manifest.Body)
	if spec == nil {
		return ""
	}
	rendered := strings.Split(kube.CommandText(spec), "\n")
	for _, line := range t.FindAll() {
		written := unquoted(strings.TrimPrefix(t.Text(line), "- "))
		for _, text := range rendered {
			if expression := spelling(written, strings.TrimSpace(text), word); expression != "" && t.portable(line, expression) {
				return withoutQuote(expression)
			}
		}
	}
	for _, container := range slices.Concat(spec.InitContainers, spec.Containers) {
		for _, variable := range container.Env {
			if expression := t.envExpression(variable.Name); variable.Value == word && expression != "" {
				return expression
			}
		}
	}
	return ""
}

// envExpression returns how the value of an environment variable is written, or "".
func (t Template) envExpression(name string) string {
	line := t.FindOnly("name:", name)
	if line < 0 || !slices.Contains(t.Keyed("value"), line+1) || !t.portable(line+1, t.Value(line+1)) {
		return ""
	}
	return withoutQuote(unquoted(t.Value(line + 1)))
}

// spelling returns the part of a template's line that gave a word in a rendered line, or "" if it is not that line's template.
func spelling(written, rendered, word string) string {
	literals := literalsOf(written)
	if len(literals) < 2 || strings.TrimSpace(strings.Join(literals, "")) == "" {
		return "" // a lone action could have rendered any line
	}
	// Each action gives one group of the pattern.
	actions := actionsOf(written)
	quoted := make([]string, len(literals))
	for i, literal := range literals {
		quoted[i] = regexp.QuoteMeta(literal)
	}
	outputs := regexp.MustCompile("^" + strings.Join(quoted, `(\S*)`) + "$").FindStringSubmatchIndex(rendered)
	place := regexp.MustCompile(`(?:^|[^\w.-])(` + regexp.QuoteMeta(word) + `)(?:$|[^\w.-])`).FindStringSubmatchIndex(rendered)
	if outputs == nil || place == nil {
		return ""
	}
	start, end := place[2], place[3]
	expression, next := "", start
	for i, action := range actions {
		from, to := outputs[2*i+2], outputs[2*i+3]
		switch {
		case to <= start || from >= end:
		case from < start || to > end:
			return "" // the action gave more than the word
		default:
			expression += rendered[next:from] + action
			next = to
		}
	}
	return expression + rendered[next:end]
}

// actionsOf returns the actions of a line.
func actionsOf(line string) []string {
	const separator = "\x00"
	parts := strings.Split(OutsideActions(line, func(string) string { return separator }), separator)
	return parts[1 : len(parts)-1]
}
