package assert

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/lifecycle/lifecycle/internal/edit"
	"github.com/lifecycle/lifecycle/internal/index"
	"github.com/lifecycle/lifecycle/internal/kube"
	"github.com/lifecycle/lifecycle/internal/ordered"
	"github.com/lifecycle/lifecycle/internal/prose"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// ruleToAdd is the verbs that are missing on one resource in one place.
type ruleToAdd struct {
	index.Right
	verbs []string
	// names are those that were asked for, with "" for a request without one.
	names []string
}

func groupRights(rights []index.Right) []*ruleToAdd {
	order := []string{"get", "list", "watch", "create", "update", "patch", "delete"}
	var rules []*ruleToAdd
	byResource := map[index.Right]*ruleToAdd{}
	for _, r := range rights {
		key := index.Right{Group: r.Group, Resource: r.Resource, Namespace: r.Namespace}
		if byResource[key] == nil {
			byResource[key] = &ruleToAdd{Right: key}
			rules = append(rules, byResource[key])
		}
		byResource[key].verbs = ordered.Add(byResource[key].verbs, r.Verb)
		byResource[key].names = ordered.Add(byResource[key].names, r.Name)
	}
	for _, rule := range rules {
		slices.Sort(rule.names)
		slices.SortStableFunc(rule.verbs, func(a, b string) int { return cmp.Compare(slices.Index(order, a), slices.Index(order, b)) })
	}
	// A program's requests race each other, and the text should not.
	slices.SortStableFunc(rules, func(a, b *ruleToAdd) int { return cmp.Compare(a.Resource, b.Resource) })
	return rules
}

// fixRights says what gives an account the rights that it lacked.
func fixRights(rel *index.Release, f *fault, denials []*index.Denial) {
	account := denials[0].Account
	var missing []index.Right
	for _, d := range denials {
		for _, r := range d.Missing {
			if f.Code = fixBinding(rel, f, d, r); f.Code != "" {
				return
			}
		}
		missing = slices.Concat(missing, d.Missing, nextRights(rel, d))
	}
	if f.Code = "missing-rule"; len(missing) == 0 {
		f.remedy(edit.Change{}, "Let %s update the finalizers subresource of the owner's kind, not of %s.", account, denials[0].Resource)
		return
	}

	var roles []record.Ref
	rulesFor := map[record.Ref][]*ruleToAdd{}
	for _, rule := range groupRights(missing) {
		role := roleFor(rel, account, rule.Right)
		roles = ordered.Add(roles, role)
		rulesFor[role] = append(rulesFor[role], rule)
	}
	var sentences []string
	var changes []edit.Change
	for _, role := range roles {
		var wanted []string
		var rules []rbacv1.PolicyRule
		for _, rule := range rulesFor[role] {
			names, named := namesFor(rel.Manifests.Get(role), rule), ""
			if len(names) > 0 {
				named = " named " + prose.Some(names)
			}
			wanted = append(wanted, prose.List(rule.verbs, "and")+" on "+rule.Qualified()+named)
			rules = append(rules, rbacv1.PolicyRule{APIGroups: []string{rule.Group}, Resources: []string{rule.Resource}, ResourceNames: names, Verbs: rule.verbs})
		}
		what := strings.Join(wanted, "; ")
		switch {
		case role.Name != "":
			sentences = append(sentences, fmt.Sprintf("In %s, allow %s.", role, what))
			changes = append(changes, template(rel, rel.Manifests.Get(role)).AddRules(rules, func(name string) string { return templated(rel, name) }))
		case role.Namespace == "":
			sentences = append(sentences, fmt.Sprintf("Add a ClusterRole that allows %s, and a ClusterRoleBinding to %s.", what, account))
		default:
			sentences = append(sentences, fmt.Sprintf("Add a Role%s that allows %s, and a RoleBinding to %s.", scopeText(rel, rulesFor[role][0].Right, account), what, account))
		}
	}
	if m := rel.Manifests.Get(f.Object); m != nil && m.Hook != nil && slices.ContainsFunc(roles, func(r record.Ref) bool { return r.Name == "" }) {
		sentences = append(sentences, fmt.Sprintf("Make both %s hooks with a weight below %d.", prose.List(m.Hook.Events, "and"), m.Hook.Weight))
	}
	f.remedy(edit.Change{}, "%s", strings.Join(sentences, " "))
	f.change(changes...)
}

// namesFor returns the names to keep a new rule to, where the role keeps that resource to names.
func namesFor(role *record.Manifest, wanted *ruleToAdd) []string {
	if role == nil || slices.Contains(wanted.names, "") || !slices.ContainsFunc(kube.Decode[rbacv1.Role](role.Body).Rules, func(rule rbacv1.PolicyRule) bool {
		return len(rule.ResourceNames) > 0 && slices.Contains(rule.Resources, wanted.Resource)
	}) {
		return nil
	}
	return wanted.names
}

// nextRights are those that the program would be refused next, once it has the
// one that it was refused now.
func nextRights(rel *index.Release, d *index.Denial) []index.Right {
	var verbs []string
	switch {
	case d.Verb != "watch" && deletesWithKubectl(rel, d):
		verbs = []string{"get", "list", "watch"}
	case d.Verb == "list" && d.Pod != nil && !runsOnce(d.Pod) && rel.Environment.Audit && !strings.HasPrefix(d.By.Agent, "kubectl"):
		verbs = []string{"watch"} // an informer
	}
	var next []index.Right
	for _, verb := range verbs {
		r := index.RightOf(d.Request)
		if r.Verb = verb; rel.RBAC().Granting(d.Account, r) == nil {
			next = append(next, r)
		}
	}
	return next
}

// fixBinding looks for a role that has the right but does not reach the
// account, and says why not. It returns the fault's code, if there is one.
func fixBinding(rel *index.Release, f *fault, d *index.Denial, r index.Right) string {
	x := rel.RBAC()
	if g := x.Granting(d.Account, r); g != nil {
		gone := rel.RBAC().Lapsed(g, d.At)
		if gone == nil {
			return ""
		}
		f.Message += fmt.Sprintf(" %s allows it, but %s did not exist then.", g.Role, gone)
		f.state("%s", lifetime(rel, *gone))
		f.suspect(f.Object, hookServiceAccount)
		f.remedy(template(rel, rel.Manifests.Get(*gone)).Place(-1), "The rule is right. Make %s exist for as long as the pod runs.", gone)
		return "lapsed-grant"
	}
	for _, g := range x.ByName[d.Account.Name] {
		if slices.Contains(x.ByAccount[d.Account], g) || rel.Manifests.Get(g.Binding) == nil || !index.Covers(g.Rules, r) || boundElsewhere(rel, g) {
			continue
		}
		f.Message += fmt.Sprintf(" The binding is what is wrong: %s allows it, but %s names the account in another namespace.", g.Role, g.Binding)
		f.state("the account is in namespace %s", d.Account.Namespace)
		f.suspect(d.Account, namespaceMissing)
		f.suspect(g.Binding, namespaceWrong)
		if m := rel.Manifests.Get(d.Account); m != nil && m.Namespace == "" && d.Account.Namespace != rel.Namespace {
			f.remedy(template(rel, m).Place(-1), "Set metadata.namespace on %s and on what uses it.", d.Account)
		} else {
			f.remedy(template(rel, rel.Manifests.Get(g.Binding)).Place(-1), "In %s, set the subject's namespace to %s.", g.Binding, namespaceValue(rel))
		}
		return "wrong-binding"
	}
	for _, g := range x.ByAccount[d.Account] {
		t := template(rel, rel.Manifests.Get(g.Binding))
		switch {
		case t.Manifest == nil:
		case rel.Manifests.Get(g.Role) == nil && rel.Objects.Latest(g.Role) == nil:
			f.Message += fmt.Sprintf(" The binding is what is wrong: %s refers to %s, which does not exist.", g.Binding, g.Role)
			f.remedy(t.Place(t.Path("roleRef")), "Point the roleRef of %s at a role that allows it, or add %s.", g.Binding, g.Role)
			return "wrong-binding"
		case index.Covers(g.Rules, r) && kube.KindOf(g.Role) == kube.ClusterRole && r.Namespace == "":
			f.Message += fmt.Sprintf(" The binding is what is wrong: %s allows it, but %s grants that in one namespace only.", g.Role, g.Binding)
			f.remedy(t.SetValue(t.Path("kind"), kube.ClusterRoleBinding.Kind), "Make %s a ClusterRoleBinding, or keep the program to its own namespace.", g.Binding)
			return "wrong-binding"
		}
	}
	for _, g := range x.Grants {
		if t := template(rel, rel.Manifests.Get(g.Binding)); t.Manifest != nil && len(x.ByAccount[d.Account]) == 0 && g.Allows(r) && !boundElsewhere(rel, g) {
			f.Message += fmt.Sprintf(" The binding is what is wrong: %s allows it, but %s does not name %s.", g.Role, g.Binding, d.Account)
			f.remedy(t.Place(t.Path("subjects")), "Name %s among the subjects of %s, or run the pod as the account that is named there.", d.Account, g.Binding)
			return "wrong-binding"
		}
	}
	return ""
}

// boundElsewhere reports whether a binding serves someone as it is.
func boundElsewhere(rel *index.Release, g *index.Grant) bool {
	return slices.ContainsFunc(g.Subjects, func(s rbacv1.Subject) bool {
		account, ok := kube.SubjectAccount(g.Binding.Namespace, s)
		return !ok || len(rel.Users()[account]) > 0
	})
}

// roleFor picks the chart's role that should get a right: one that already has
// the resource, else one with its API group, else the narrowest. With none, it has only the namespace for a new one.
func roleFor(rel *index.Release, account record.Ref, r index.Right) record.Ref {
	best, bestScore := record.Ref{Namespace: r.Namespace}, 0
	resource, _, _ := strings.Cut(r.Resource, "/")
	for _, g := range rel.RBAC().ByAccount[account] {
		m := editable(rel, rel.Manifests.Get(g.Role))
		if m == nil || !g.Reaches(r.Namespace) || forElections(g) && resource != "leases" {
			continue
		}
		score := 1
		if g.Binding.Namespace != "" {
			score++
		}
		if slices.ContainsFunc(g.Rules, func(rule rbacv1.PolicyRule) bool { return slices.Contains(rule.Resources, resource) }) {
			score += 4
		}
		if slices.ContainsFunc(g.Rules, func(rule rbacv1.PolicyRule) bool { return slices.Contains(rule.APIGroups, r.Group) }) {
			score += 2
		}
		if score > bestScore {
			best, bestScore = rel.Manifests.InstalledRef(m), score
		}
	}
	return best
}

// forElections reports whether a role serves leader election, and so is no place for other rules.
func forElections(g *index.Grant) bool {
	var resources []string
	for _, rule := range g.Rules {
		resources = append(resources, rule.Resources...)
	}
	return prose.Mentions(g.Role.Name, "leader", "election") ||
		slices.Contains(resources, "leases") && len(ordered.Without(resources, []string{"leases", "configmaps", "configmaps/status", "endpoints", "events"})) == 0
}

// editable returns the manifest in which a role's rules are written: for an
// aggregated one, whose own rules are overwritten, the first of its sources.
func editable(rel *index.Release, role *record.Manifest) *record.Manifest {
	if role == nil {
		return nil
	}
	aggregation := kube.Decode[rbacv1.ClusterRole](role.Body).AggregationRule
	if aggregation == nil {
		return role
	}
	for _, written := range aggregation.ClusterRoleSelectors {
		selector, err := metav1.LabelSelectorAsSelector(&written)
		for _, m := range rel.Manifests.All {
			if err == nil && m != role && kube.KindOf(m.Ref) == kube.ClusterRole && selector.Matches(labels.Set(kube.Metadata(m.Body).Labels)) {
				return m
			}
		}
	}
	return nil
}
