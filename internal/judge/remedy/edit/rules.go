package edit

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/yaml"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/sys/ordered"
)

// AddRules gives a role further rules, each about one resource. It extends a rule
// that is about that resource and those names alone, since extending a wider one
// would grant too much. Spell writes a name as the template would.
func (t Template) AddRules(wanted []rbacv1.PolicyRule, spell func(string) string) (changes []Change) {
	key := t.Path("rules")
	if key < 0 {
		return []Change{t.Place(key)}
	}
	rendered := kube.Decode[rbacv1.Role](t.Manifest.Body).Rules
	holder, list := t.rulesList(key, rendered)
	var added []rbacv1.PolicyRule
	for _, w := range wanted {
		at := slices.IndexFunc(rendered, func(rule rbacv1.PolicyRule) bool {
			covered := (len(rule.ResourceNames) == 0) == (len(w.ResourceNames) == 0) && len(ordered.Without(w.ResourceNames, rule.ResourceNames)) == 0
			return covered && slices.Equal(rule.Resources, w.Resources) && slices.Equal(rule.APIGroups, w.APIGroups) && holder.verbsOf(list, rule) >= 0
		})
		if at >= 0 {
			changes = append(changes, holder.extend(holder.verbsOf(list, rendered[at]), w.Verbs))
		} else {
			added = append(added, w)
		}
	}
	if len(added) == 0 {
		return changes
	}
	lines := holder.styleOf(list).write(added, spell)
	switch {
	case holder.file != t.file && !holder.fragment && !strings.Contains(strings.Join(lines, ""), "{{"): // values hold no actions
		return append(changes, holder.Above(list[0], lines...))
	case t.Value(key) == "[]":
		return append(changes, t.Replace(key, key, append([]string{"rules:"}, lines...)...))
	}
	return append(changes, t.Nest(key, lines...))
}

// rulesList returns the lines that a role's rules are written in: under its key, in a named template or in values.yaml.
func (t Template) rulesList(key int, rendered []rbacv1.PolicyRule) (Template, []int) {
	if inside := t.Block(key); len(inside) > 0 {
		return t, inside
	}
	from, to := t.span(key)
	for _, named := range t.included(from, to, 1) {
		if lines := named.yamlLines(); len(lines) > 0 && strings.HasPrefix(named.Text(lines[0]), "- ") {
			return named, lines
		}
	}
	if values, key := t.inValues(key); len(values.Block(key)) > 0 {
		// Other values may have taken the place of these.
		var written []rbacv1.PolicyRule
		if _, end := values.span(key); yaml.Unmarshal([]byte(strings.Join(values.lines[key+1:end], "\n")), &written) == nil && reflect.DeepEqual(written, rendered) {
			return values, values.Block(key)
		}
	}
	return t, nil
}

// ruleStyle is how an author writes rules.
type ruleStyle struct {
	quote string
	// inBraces puts a rule on one line, and itemIndent, if not negative, each item of a list on its own.
	inBraces   bool
	itemIndent int
}

// styleOf goes by the first list of verbs.
func (t Template) styleOf(list []int) ruleStyle {
	style := ruleStyle{itemIndent: -1}
	for _, line := range list {
		_, verbs, has := strings.Cut(t.lines[line], "verbs:")
		if !has {
			continue
		}
		style.inBraces = strings.HasPrefix(t.Text(line), "- {")
		if items := t.Block(line); len(items) > 0 && t.Value(line) == "" {
			style.itemIndent, verbs = indent(t.lines[items[0]])-keyIndent(t.lines[line]), t.lines[items[0]]
		}
		if first := strings.TrimLeft(verbs, " [-"); quotedLike(first, "") != "" {
			style.quote = first[:1]
		}
		break
	}
	return style
}

func (s ruleStyle) write(rules []rbacv1.PolicyRule, spell func(string) string) (lines []string) {
	for _, rule := range rules {
		var fields []string
		for i, items := range [][]string{rule.APIGroups, rule.Resources, rule.ResourceNames, rule.Verbs} {
			key, written := []string{"apiGroups", "resources", "resourceNames", "verbs"}[i], make([]string, len(items))
			for n, item := range items {
				if written[n] = quotedLike(s.quote, scalar(item)); key == "resourceNames" {
					written[n] = quotedLike(cmp.Or(s.quote, `"`), spell(item))
				}
			}
			switch {
			case len(items) == 0:
			case s.itemIndent < 0:
				fields = append(fields, key+": ["+strings.Join(written, ", ")+"]")
			default:
				fields = append(fields, key+":")
				for _, item := range written {
					fields = append(fields, strings.Repeat(" ", s.itemIndent)+"- "+item)
				}
			}
		}
		if s.inBraces {
			fields = []string{"{" + strings.Join(fields, ", ") + "}"}
		}
		lines = append(append(lines, "- "+fields[0]), indented(2, fields[1:])...)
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

// verbsOf finds the "verbs:" line that a rule was rendered from.
func (t Template) verbsOf(inside []int, rule rbacv1.PolicyRule) int {
	var verbs int
	var resources, names bool
	for i, line := range inside {
		begins := func(line int) bool { return indent(t.lines[line]) == indent(t.lines[inside[0]]) }
		if begins(line) {
			verbs, resources, names = -1, false, len(rule.ResourceNames) == 0
		}
		var inBraces rbacv1.PolicyRule
		if text, ok := strings.CutPrefix(t.Text(line), "- {"); ok && yaml.Unmarshal([]byte("{"+text), &inBraces) == nil && reflect.DeepEqual(inBraces, rule) {
			return line
		}
		switch items, _ := t.items(line); t.Key(line) {
		case "resources":
			resources = resources || slices.Equal(items, rule.Resources)
		case "resourceNames":
			names = len(items) > 0 && slices.EqualFunc(items, rule.ResourceNames, renders)
		case "verbs":
			if verbs < 0 && slices.Equal(items, rule.Verbs) {
				verbs = line
			}
		}
		if (i+1 == len(inside) || begins(inside[i+1])) && verbs >= 0 && resources && names {
			return verbs
		}
	}
	return -1
}

// extend adds items to a list, in the style that it is written in.
func (t Template) extend(key int, added []string) Change {
	last := key
	if t.Value(key) == "" {
		_, last = t.items(key)
	}
	list := strings.TrimPrefix(t.Text(last), "-")
	if last == key {
		_, list, _ = strings.Cut(list, "verbs")
	}
	write := scalar
	if first := strings.TrimLeft(list, ": ["); quotedLike(first, "") != "" {
		write = func(item string) string { return quotedLike(first, item) }
	}
	var inline string
	var lines []string
	for _, item := range added {
		inline += ", " + write(item)
		lines = append(lines, "- "+write(item))
	}
	if last != key {
		return t.Below(last, lines...)
	}
	return t.Rewrite(key, func(text string) string {
		at := strings.Index(text, "verbs")
		items, rest, _ := strings.Cut(text[at:], "]")
		last := strings.TrimRight(items, " ")
		return text[:at] + last + inline + items[len(last):] + "]" + rest
	})
}
