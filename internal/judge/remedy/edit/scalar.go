package edit

import (
	"regexp"
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/internal/model/gotemplate"
)

// SetValue gives a line's key another value, in the quotes that the old one had and before its comment. There is no edit
// if that would drop an action through which the user's values can set the key.
func (t Template) SetValue(line int, value string) Change {
	if line < 0 || t.readsValues(t.actionsLostBy(line, value), maxIncludeDepth) {
		return t.PointAt(line)
	}
	old := t.Value(line)
	if old == "" && t.lastLineOfEntry(line) > line {
		return t.PointAt(line) // its value is on the lines below
	}
	return t.Rewrite(line, func(text string) string {
		key, rest, _ := cutKey(text)
		if old == "" {
			return key + ": " + value + rest
		}
		return key + ":" + strings.Replace(rest, old, quotedLike(old, value), 1)
	})
}

// actionsLostBy returns the actions on a line that read or include something which a new value does not.
func (t Template) actionsLostBy(line int, value string) []*gotemplate.Action {
	isLost := func(name string) bool { return !strings.Contains(value, name) }
	var lost []*gotemplate.Action
	for _, action := range t.parsed.ActionsOn(line) {
		if slices.ContainsFunc(action.Inputs(), isLost) || slices.ContainsFunc(action.Includes(), isLost) {
			lost = append(lost, action)
		}
	}
	return lost
}

// SetDefault gives a value to a key that was rendered empty. If an action writes the key's value, the new value becomes
// the default of that action, so that the user's values can still set it.
func (t Template) SetDefault(line int, value string) Change {
	if change := t.SetValue(line, value); change.hasEdit() || line < 0 {
		return change
	}
	actions := t.parsed.ActionsOn(line)
	if len(actions) != 1 || actions[0].Text != withoutOuterQuotes(t.Value(line)) {
		return t.PointAt(line)
	}
	action := actions[0]
	fallback := gotemplate.Expression(t.fromRoot(line, []string{value})[0])
	pipeline := action.Pipeline()
	if fallback == "" || pipeline == "" {
		return t.PointAt(line)
	}
	source := pipeline + " | default " + fallback
	if t.isQuotedByAction(line) {
		source += " | quote"
	}
	withDefault := gotemplate.Format(source, action.TrimsBefore(), action.TrimsAfter())
	return t.replaceLines(line, line+1, []string{strings.Replace(t.lines[line], action.Text, withDefault, 1)})
}

// fixedInput matches the built-in objects of Helm that the user's values cannot change.
var fixedInput = regexp.MustCompile(`^\$?\.(Release|Chart|Capabilities|Template)\b`)

// readsValues reports whether the output of some actions may depend on the user's values.
func (t Template) readsValues(actions []*gotemplate.Action, depth int) bool {
	return slices.ContainsFunc(actions, func(action *gotemplate.Action) bool {
		inputs := action.Inputs()
		passesRoot := slices.Equal(inputs, []string{"$"}) || slices.Equal(inputs, []string{"."}) && action.Branch.DotScope() == nil
		if passesRoot && len(action.Includes()) == 1 && depth > 0 {
			named := t.namedTemplate(action.Includes()[0])
			return !named.found() || named.parsed.Err() != nil || t.readsValues(named.parsed.ActionsIn(named.from, named.to-1), depth-1)
		}
		return slices.ContainsFunc(inputs, func(input string) bool { return !fixedInput.MatchString(input) })
	})
}

// Affix puts text before and after a line's value. There is no edit if an action writes the value in quotes.
func (t Template) Affix(line int, prefix, suffix string) Change {
	if line < 0 || t.isQuotedByAction(line) {
		return t.PointAt(line)
	}
	return t.SetValue(line, prefix+withoutOuterQuotes(t.Value(line))+suffix)
}

func (t Template) isQuotedByAction(line int) bool {
	return slices.ContainsFunc(t.parsed.ActionsOn(line), func(action *gotemplate.Action) bool {
		return len(action.Calls("quote", "squote", "toJson")) > 0
	})
}

// quoteOf returns the quote that a scalar begins with, or "".
func quoteOf(scalar string) string {
	if strings.HasPrefix(scalar, `"`) || strings.HasPrefix(scalar, "'") {
		return scalar[:1]
	}
	return ""
}

// quotedLike puts a value into the quotes that an example has. If that has none, the value stays as it is.
func quotedLike(example, value string) string {
	quote := quoteOf(example)
	if quote == "" {
		return value
	}
	return quote + withoutOuterQuotes(value) + quote
}

// withoutOuterQuotes takes off the quotes around a value, and none within its actions.
func withoutOuterQuotes(value string) string {
	quote := quoteOf(value)
	return strings.TrimSuffix(strings.TrimPrefix(value, quote), quote)
}

// flowEntry returns a pattern for the entry with a key in a mapping in braces. Its groups are the part before the value,
// and the value if that is a plain word or in quotes.
func flowEntry(key string) *regexp.Regexp {
	return regexp.MustCompile(`([{,]\s*["']?` + regexp.QuoteMeta(key) + `["']?\s*:\s*)("[^"]*"|'[^']*'|[\w-]*)`)
}

// ReplaceTerm changes the first "key=value" of a label selector in a line of a template. The value may hold actions and
// variables of the shell.
func ReplaceTerm(text, key string, replace func(string) string) string {
	term := regexp.MustCompile(`(?:^|[^\w./-])(` + regexp.QuoteMeta(key) + `=(?:` + gotemplate.Blank + `|\$\{?\w+\}?|[\w.-])+)`)
	match := term.FindStringSubmatchIndex(gotemplate.Mask(text))
	if match == nil {
		return text
	}
	start, end := match[2], match[3]
	return text[:start] + replace(text[start:end]) + text[end:]
}
