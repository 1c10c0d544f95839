package assert

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/lifecycle/lifecycle/pkg/record"
)

// ruleToAdd is the verbs that are missing on one resource in one place.
type ruleToAdd struct {
	right
	verbs []string
}

func groupRights(rights []right) []*ruleToAdd {
	order := []string{"get", "list", "watch", "create", "update", "patch", "delete"}
	var rules []*ruleToAdd
	byResource := map[right]*ruleToAdd{}
	for _, r := range rights {
		key := right{group: r.group, resource: r.resource, namespace: r.namespace}
		if byResource[key] == nil {
			byResource[key] = &ruleToAdd{right: r}
			rules = append(rules, byResource[key])
		}
		byResource[key].verbs = appendNew(byResource[key].verbs, r.verb)
	}
	for _, rule := range rules {
		slices.SortStableFunc(rule.verbs, func(a, b string) int { return cmp.Compare(slices.Index(order, a), slices.Index(order, b)) })
	}
	// A program's requests race each other, and the text should not.
	slices.SortStableFunc(rules, func(a, b *ruleToAdd) int { return cmp.Compare(a.resource, b.resource) })
	return rules
}

// fixRights says what gives an account the rights that it lacked.
func (v *view) fixRights(f *fault, denials []*denial) {
	account := denials[0].account
	var missing []right
	for _, d := range denials {
		for _, r := range d.missing {
			if v.fixBinding(f, d, r) {
				return
			}
		}
		missing = slices.Concat(missing, d.missing, v.nextRights(d))
	}
	if len(missing) == 0 {
		f.remedy(edit{}, "Let %s update the finalizers subresource of the owner's kind, not of %s.", account, denials[0].Resource)
		return
	}

	var roles []record.Ref
	rulesFor := map[record.Ref][]*ruleToAdd{}
	for _, rule := range groupRights(missing) {
		role := v.roleFor(account, rule.right)
		roles = appendNew(roles, role)
		rulesFor[role] = append(rulesFor[role], rule)
	}
	var sentences []string
	var change edit
	for _, role := range roles {
		var wanted []string
		for _, rule := range rulesFor[role] {
			wanted = append(wanted, list(rule.verbs, "and")+" on "+rule.qualified())
		}
		what := strings.Join(wanted, "; ")
		switch {
		case role.Name != "":
			sentences = append(sentences, fmt.Sprintf("In %s, allow %s.", role, what))
			if change.source.File == "" {
				change = v.template(v.manifest(role)).addRules(rulesFor[role])
			}
		case role.Namespace == "":
			sentences = append(sentences, fmt.Sprintf("Add a ClusterRole that allows %s, and a ClusterRoleBinding to %s.", what, account))
		default:
			sentences = append(sentences, fmt.Sprintf("Add a Role%s that allows %s, and a RoleBinding to %s.", v.scopeText(rulesFor[role][0].right, account), what, account))
		}
	}
	if m := v.manifest(f.Object); m != nil && m.Hook != nil && slices.ContainsFunc(roles, func(r record.Ref) bool { return r.Name == "" }) {
		sentences = append(sentences, fmt.Sprintf("Make both %s hooks with a weight below %d.", list(m.Hook.Events, "and"), m.Hook.Weight))
	}
	f.remedy(change, "%s", strings.Join(sentences, " "))
}

// nextRights are those that the program would be refused next, once it has the
// one that it was refused now.
func (v *view) nextRights(d *denial) []right {
	var verbs []string
	switch {
	case d.Verb != "watch" && v.deletesWithKubectl(d):
		verbs = []string{"get", "list", "watch"}
	case d.Verb == "list" && d.pod != nil && !runsPods(d.pod.top().Ref) && v.Environment.Audit && !strings.HasPrefix(d.By.Agent, "kubectl"):
		verbs = []string{"watch"} // an informer
	}
	var next []right
	for _, verb := range verbs {
		r := rightOf(d.Request)
		if r.verb = verb; v.rbac().granting(d.account, r) == nil {
			next = append(next, r)
		}
	}
	return next
}

// fixBinding looks for a role that has the right but does not reach the
// account, and says why not.
func (v *view) fixBinding(f *fault, d *denial, r right) bool {
	x := v.rbac()
	if g := x.granting(d.account, r); g != nil {
		gone := v.lapsed(g, d.At)
		if gone == nil {
			return false
		}
		f.Message += fmt.Sprintf(" %s allows it, but %s did not exist then.", g.role, gone)
		f.state("%s", v.lifetime(*gone))
		f.suspect(f.Object, hookServiceAccount)
		f.remedy(v.template(v.manifest(*gone)).place(-1), "The rule is right. Make %s exist for as long as the pod runs.", gone)
		return true
	}
	for _, g := range x.byName[d.account.Name] {
		if slices.Contains(x.byAccount[d.account], g) || v.manifest(g.binding) == nil || !covers(g.rules, r) || v.boundElsewhere(g) {
			continue
		}
		f.Message += fmt.Sprintf(" The binding is what is wrong: %s allows it, but %s names the account in another namespace.", g.role, g.binding)
		f.state("the account is in namespace %s", d.account.Namespace)
		f.suspect(d.account, namespaceMissing)
		f.suspect(g.binding, namespaceWrong)
		if m := v.manifest(d.account); m != nil && m.Namespace == "" && d.account.Namespace != v.Release.Namespace {
			f.remedy(v.template(m).place(-1), "Set metadata.namespace on %s and on what uses it.", d.account)
		} else {
			f.remedy(v.template(v.manifest(g.binding)).place(-1), "In %s, set the subject's namespace to %s.", g.binding, v.namespaceValue())
		}
		return true
	}
	for _, g := range x.byAccount[d.account] {
		t := v.template(v.manifest(g.binding))
		switch {
		case t.manifest == nil:
		case v.manifest(g.role) == nil && v.latest(g.role) == nil:
			f.Message += fmt.Sprintf(" The binding is what is wrong: %s refers to %s, which does not exist.", g.binding, g.role)
			f.remedy(t.place(t.path("roleRef")), "Point the roleRef of %s at a role that allows it, or add %s.", g.binding, g.role)
			return true
		case covers(g.rules, r) && kindOf(g.role) == clusterRoleKind && r.namespace == "":
			f.Message += fmt.Sprintf(" The binding is what is wrong: %s allows it, but %s grants that in one namespace only.", g.role, g.binding)
			f.remedy(t.setValue(t.path("kind"), clusterRoleBindingKind.Kind), "Make %s a ClusterRoleBinding, or keep the program to its own namespace.", g.binding)
			return true
		}
	}
	for _, g := range x.grants {
		if t := v.template(v.manifest(g.binding)); t.manifest != nil && len(x.byAccount[d.account]) == 0 && g.allows(r) && !v.boundElsewhere(g) {
			f.Message += fmt.Sprintf(" The binding is what is wrong: %s allows it, but %s does not name %s.", g.role, g.binding, d.account)
			f.remedy(t.place(t.path("subjects")), "Name %s among the subjects of %s, or run the pod as the account that is named there.", d.account, g.binding)
			return true
		}
	}
	return false
}

// boundElsewhere reports whether a binding serves someone as it is.
func (v *view) boundElsewhere(g *grant) bool {
	return slices.ContainsFunc(g.subjects, func(s rbacv1.Subject) bool {
		account, ok := subjectAccount(s, g.binding)
		return !ok || len(v.users()[account]) > 0
	})
}

// roleFor picks the chart's role that should get a right: one that already has
// the resource, else the narrowest. With none, it has only the namespace for a new one.
func (v *view) roleFor(account record.Ref, r right) record.Ref {
	best, bestScore := record.Ref{Namespace: r.namespace}, 0
	resource, _, _ := strings.Cut(r.resource, "/")
	for _, g := range v.rbac().byAccount[account] {
		m := v.editable(v.manifest(g.role))
		if m == nil || !g.reaches(r.namespace) {
			continue
		}
		score := 1
		if g.binding.Namespace != "" {
			score++
		}
		if slices.ContainsFunc(g.rules, func(rule rbacv1.PolicyRule) bool { return slices.Contains(rule.Resources, resource) }) {
			score += 2
		}
		if score > bestScore {
			best, bestScore = v.landed(m), score
		}
	}
	return best
}

// editable returns the manifest in which a role's rules are written: for an
// aggregated one, whose own rules are overwritten, the first of its sources.
func (v *view) editable(role *record.Manifest) *record.Manifest {
	if role == nil {
		return nil
	}
	aggregation := decode[rbacv1.ClusterRole](role.Body).AggregationRule
	if aggregation == nil {
		return role
	}
	for _, written := range aggregation.ClusterRoleSelectors {
		selector, err := metav1.LabelSelectorAsSelector(&written)
		for _, m := range v.rendered() {
			if err == nil && m != role && kindOf(m.Ref) == clusterRoleKind && selector.Matches(labels.Set(metadata(m.Body).Labels)) {
				return m
			}
		}
	}
	return nil
}

// addRules extends a rule that is about the one resource alone, since extending
// a wider one would grant too much. Otherwise it adds rules.
func (t template) addRules(wanted []*ruleToAdd) edit {
	key := t.path("rules")
	if len(wanted) == 1 && key >= 0 {
		for _, rule := range decode[rbacv1.Role](t.manifest.Body).Rules {
			w := wanted[0]
			if slices.Equal(rule.Resources, []string{w.resource}) && slices.Equal(rule.APIGroups, []string{w.group}) &&
				(len(rule.ResourceNames) == 0 || w.name != "" && slices.Contains(rule.ResourceNames, w.name)) {
				if line := t.verbsOf(key, rule); line >= 0 {
					return t.extend(line, w.verbs)
				}
			}
		}
	}
	var lines []string
	for _, w := range wanted {
		lines = append(lines, fmt.Sprintf("- apiGroups: [%s]", scalar(w.group)), fmt.Sprintf("  resources: [%s]", scalar(w.resource)),
			fmt.Sprintf("  verbs: [%s]", strings.ReplaceAll(strings.Join(w.verbs, ", "), "*", `"*"`)))
	}
	if key >= 0 && t.value(key) == "[]" {
		return t.replace(key, key, append([]string{"rules:"}, lines...)...)
	}
	if len(t.block(key)) == 0 { // the rules come from elsewhere, at a depth that is not known
		return t.place(key)
	}
	return t.nest(key, lines...)
}

func scalar(text string) string {
	if text == "" || strings.HasPrefix(text, "*") {
		return `"` + text + `"`
	}
	return text
}

// verbsOf finds the "verbs:" line that a rule was rendered from.
func (t template) verbsOf(rules int, rule rbacv1.PolicyRule) int {
	inside := t.block(rules)
	verbs, resourcesMatch := -1, false
	for _, line := range inside {
		if indent(t.lines[line]) == indent(t.lines[inside[0]]) {
			verbs, resourcesMatch = -1, false
		}
		switch key := t.key(line); key {
		case "resources", "verbs":
			items, _ := t.items(line)
			if key == "resources" {
				resourcesMatch = resourcesMatch || slices.Equal(items, rule.Resources)
			} else if slices.Equal(items, rule.Verbs) {
				verbs = line
			}
		}
		if verbs >= 0 && resourcesMatch {
			return verbs
		}
	}
	return -1
}

// extend adds items to a list, in the style that it is written in.
func (t template) extend(key int, added []string) edit {
	_, last := t.items(key)
	quote := ""
	if i := strings.IndexAny(t.lines[last], `"'`); i >= 0 {
		quote = t.lines[last][i : i+1]
	}
	var inline string
	var lines []string
	for _, item := range added {
		inline += ", " + quote + item + quote
		lines = append(lines, "- "+quote+item+quote)
	}
	if last != key {
		return t.below(last, lines...)
	}
	return t.rewrite(key, func(text string) string {
		items, rest, _ := strings.Cut(text, "]")
		return strings.TrimRight(items, " ") + inline + "]" + rest
	})
}
