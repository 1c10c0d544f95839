package edit

import (
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/lifecycle/lifecycle/internal/kube"
	"github.com/lifecycle/lifecycle/internal/ordered"
)

// AddRules gives a role further rules, each about one resource. It extends a rule
// that is about that resource and those names alone, since extending a wider one
// would grant too much. Spell writes a name as the template would.
func (t Template) AddRules(wanted []rbacv1.PolicyRule, spell func(string) string) Change {
	key := t.Path("rules")
	if len(wanted) == 1 && key >= 0 {
		w := wanted[0]
		for _, rule := range kube.Decode[rbacv1.Role](t.Manifest.Body).Rules {
			covered := (len(rule.ResourceNames) == 0) == (len(w.ResourceNames) == 0) && len(ordered.Without(w.ResourceNames, rule.ResourceNames)) == 0
			if covered && slices.Equal(rule.Resources, w.Resources) && slices.Equal(rule.APIGroups, w.APIGroups) {
				if line := t.verbsOf(key, rule); line >= 0 {
					return t.extend(line, w.Verbs)
				}
			}
		}
	}
	var lines []string
	for _, w := range wanted {
		lines = append(lines, "- apiGroups: "+flow(w.APIGroups, scalar), "  resources: "+flow(w.Resources, scalar))
		if len(w.ResourceNames) > 0 {
			lines = append(lines, "  resourceNames: "+flow(w.ResourceNames, func(name string) string { return `"` + spell(name) + `"` }))
		}
		lines = append(lines, "  verbs: "+flow(w.Verbs, scalar))
	}
	if key >= 0 && t.Value(key) == "[]" {
		return t.Replace(key, key, append([]string{"rules:"}, lines...)...)
	}
	if len(t.Block(key)) == 0 { // the rules come from elsewhere, at a depth that is not known
		return t.Place(key)
	}
	return t.Nest(key, lines...)
}

func flow(items []string, write func(string) string) string {
	written := make([]string, len(items))
	for i, item := range items {
		written[i] = write(item)
	}
	return "[" + strings.Join(written, ", ") + "]"
}

// scalar quotes a verb, a resource or a group where YAML needs that.
func scalar(text string) string {
	if text == "" || strings.HasPrefix(text, "*") {
		return `"` + text + `"`
	}
	return text
}

// verbsOf finds the "verbs:" line that a rule was rendered from.
func (t Template) verbsOf(rules int, rule rbacv1.PolicyRule) int {
	inside := t.Block(rules)
	var verbs int
	var resources, names bool
	for i, line := range inside {
		begins := func(line int) bool { return indent(t.lines[line]) == indent(t.lines[inside[0]]) }
		if begins(line) {
			verbs, resources, names = -1, false, len(rule.ResourceNames) == 0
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
	_, last := t.items(key)
	write := scalar
	if i := strings.IndexAny(t.lines[last], `"'`); i >= 0 {
		quote := t.lines[last][i : i+1]
		write = func(item string) string { return quote + item + quote }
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
		items, rest, _ := strings.Cut(text, "]")
		return strings.TrimRight(items, " ") + inline + "]" + rest
	})
}
