package edit

import (
	"cmp"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
)

// ruleStyle is how an author writes the rules of a role.
type ruleStyle struct {
	// quote stands around each verb, resource and group. It may be empty.
	quote string
	// inBraces puts a whole rule on one line.
	inBraces bool
	// itemIndent is how far the items of a list are indented under their key. If it is negative, lists are in brackets.
	itemIndent int
}

// styleOfRules returns the style of a role's rules, whether they stand under its key, in a named template or in values.yaml.
func (t Template) styleOfRules(key int) ruleStyle {
	if inside := t.Block(key); len(inside) > 0 {
		return t.styleOf(inside)
	}
	end := t.endOfValue(key)
	for _, named := range t.included(key, end) {
		if lines := named.linesWhere(named.isYAML); len(lines) > 0 && named.beginsItem(lines[0]) {
			return named.styleOf(lines)
		}
	}
	first := key
	if t.Conditional(key) {
		first = t.parsed.BranchOf(key).Opener.FirstLine
	}
	values, line := t.defaultOf(t.parsed.ActionsIn(first, end-1)...)
	return values.styleOf(values.Block(line))
}

// styleOf returns the style of the first list of verbs among some lines.
func (t Template) styleOf(rules []int) ruleStyle {
	for _, line := range rules {
		_, verbs, hasVerbs := strings.Cut(t.lines[line], "verbs:")
		if !hasVerbs {
			continue
		}
		style := ruleStyle{inBraces: strings.HasPrefix(t.Text(line), "- {"), itemIndent: -1}
		if items := t.Block(line); len(items) > 0 && t.Value(line) == "" {
			style.itemIndent = t.indent(items[0]) - t.keyColumn(line)
			verbs = t.lines[items[0]]
		}
		style.quote = quoteOf(strings.TrimLeft(verbs, " [-"))
		return style
	}
	return ruleStyle{itemIndent: -1}
}

// write returns rules as the items of a list. The function spell turns a rendered resource name into template text.
func (s ruleStyle) write(rules []rbacv1.PolicyRule, spell func(string) string) []string {
	word := func(text string) string { return quotedLike(s.quote, scalar(text)) }
	name := func(text string) string { return quotedLike(cmp.Or(s.quote, `"`), spell(text)) }
	var lines []string
	for _, rule := range rules {
		fields := s.list("apiGroups", rule.APIGroups, word)
		fields = append(fields, s.list("resources", rule.Resources, word)...)
		fields = append(fields, s.list("resourceNames", rule.ResourceNames, name)...)
		fields = append(fields, s.list("verbs", rule.Verbs, word)...)
		if s.inBraces {
			fields = []string{"{" + strings.Join(fields, ", ") + "}"}
		}
		lines = append(lines, "- "+fields[0])
		lines = append(lines, indented(len("- "), fields[1:])...)
	}
	return lines
}

// list returns the lines of one field of a rule, or nil if it has no items.
func (s ruleStyle) list(key string, items []string, write func(string) string) []string {
	if len(items) == 0 {
		return nil
	}
	written := make([]string, len(items))
	for i, item := range items {
		written[i] = write(item)
	}
	if s.itemIndent < 0 {
		return []string{key + ": [" + strings.Join(written, ", ") + "]"}
	}
	lines := []string{key + ":"}
	for _, item := range written {
		lines = append(lines, strings.Repeat(" ", s.itemIndent)+"- "+item)
	}
	return lines
}

// scalar quotes a verb, a resource or a group where YAML needs that.
func scalar(text string) string {
	if text == "" || strings.HasPrefix(text, "*") {
		return `"` + text + `"`
	}
	return text
}
