package judge

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/lifecycle/lifecycle/internal/judge/remedy/edit"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/sys/ordered"
	"github.com/lifecycle/lifecycle/internal/text/prose"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// ruleToAdd is the verbs that are missing on one resource in one place.
type ruleToAdd struct {
	index.Permission
	verbs []string
	// names are those that were asked for, with "" for a request without one.
	names []string
}

func groupRights(rights []index.Permission) []*ruleToAdd {
	order := []string{"get", "list", "watch", "create", "update", "patch", "delete"}
	var rules []*ruleToAdd
	byResource := map[index.Permission]*ruleToAdd{}
	for _, r := range rights {
		key := index.Permission{Group: r.Group, Resource: r.Resource, Namespace: r.Namespace}
		if byResource[key] == nil {
			byResource[key] = &ruleToAdd{Permission: key}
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
	account := denials[0].ServiceAccount
	var missing []index.Permission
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

	rules := groupRights(missing)
	safe := slices.DeleteFunc(slices.Clone(rules), func(rule *ruleToAdd) bool { return gainsOthers(rel, account, rule) })
	advice, changes := grant(rel, f.Object, account, rules)
	f.remedy(edit.Change{}, "%s", advice)
	if len(safe) == 0 {
		f.Withheld = "that right would let its holder gain others, which is for a person to decide"
	} else if len(safe) < len(rules) {
		_, changes = grant(rel, f.Object, account, safe)
	}
	f.change(changes...)
}

// gainsOthers reports whether a rule is a wildcard, or lets its holder get at rights that it does not have.
func gainsOthers(rel *index.Release, account record.Ref, rule *ruleToAdd) bool {
	role := roleFor(rel, account, rule.Permission)
	everywhere := rule.Namespace == "" || slices.ContainsFunc(rel.RBAC().ByServiceAccount[account], func(g *index.Grant) bool { return g.Role == role && g.Binding.Namespace == "" })
	has := func(verbs ...string) bool { return len(ordered.Without(verbs, rule.verbs)) < len(verbs) }
	return has("*", "escalate", "bind", "impersonate") || strings.Contains(rule.Group+rule.Resource, "*") || rule.Resource == "nodes/proxy" ||
		everywhere && len(namesFor(rel.Manifests.Get(role), rule)) == 0 && rule.Group == "" &&
			(rule.Resource == "secrets" && has("get", "list", "watch") || rule.Resource == "serviceaccounts/token")
}

// grant says and writes how the account of a workload gets some rules.
func grant(rel *index.Release, workload, account record.Ref, wanted []*ruleToAdd) (advice string, changes []edit.Change) {
	var roles []record.Ref
	rulesFor := map[record.Ref][]*ruleToAdd{}
	for _, rule := range wanted {
		role := roleFor(rel, account, rule.Permission)
		roles = ordered.Add(roles, role)
		rulesFor[role] = append(rulesFor[role], rule)
	}
	var sentences []string
	var lacking []edit.Rights
	for _, role := range roles {
		var phrases []string
		var rules []rbacv1.PolicyRule
		for _, rule := range rulesFor[role] {
			names, named := namesFor(rel.Manifests.Get(role), rule), ""
			if len(names) > 0 {
				named = " named " + prose.ShortList(names)
			}
			phrases = append(phrases, prose.List(rule.verbs, "and")+" on "+rule.QualifiedResource()+named)
			rules = append(rules, rbacv1.PolicyRule{APIGroups: []string{rule.Group}, Resources: []string{rule.Resource}, ResourceNames: names, Verbs: rule.verbs})
		}
		switch what := strings.Join(phrases, "; "); {
		case role.Name != "":
			sentences = append(sentences, fmt.Sprintf("In %s, allow %s.", role, what))
			changes = append(changes, template(rel, rel.Manifests.Get(role)).AddRules(rules, func(name string) string { return templated(rel, name) })...)
			continue
		case role.Namespace == "":
			sentences = append(sentences, fmt.Sprintf("Add a ClusterRole that allows %s, and a ClusterRoleBinding to %s.", what, account))
		default:
			sentences = append(sentences, fmt.Sprintf("Add a Role%s that allows %s, and a RoleBinding to %s.", scopeText(rel, rulesFor[role][0].Permission, account), what, account))
		}
		lacking = append(lacking, edit.Rights{Object: edit.Object{Namespace: role.Namespace}, Rules: rules})
	}
	if m := rel.Manifests.Get(workload); m != nil && len(lacking) > 0 {
		if changes = append(changes, newRights(rel, m, account, lacking)...); m.Hook != nil {
			sentences = append(sentences, fmt.Sprintf("Make both %s hooks with a weight below %d.", prose.List(m.Hook.Events, "and"), m.Hook.Weight))
		}
	}
	return strings.Join(sentences, " "), changes
}

// newRights puts roles and their bindings before a workload. The default account is everyone's, so it gets none.
func newRights(rel *index.Release, m *record.Manifest, account record.Ref, roles []edit.Rights) (changes []edit.Change) {
	t := template(rel, m)
	name := cmp.Or(t.WrittenName(), templated(rel, m.Name))
	holder := edit.Object{Name: templated(rel, account.Name), Namespace: cmp.Or(t.WrittenNamespace(), namespaceValue(rel)), Serves: m.Hook}
	if line := t.FindOnly("serviceAccountName:"); line >= 0 {
		holder.Name = t.Value(line)
	}
	var documents []string
	if account.Name == kube.DefaultServiceAccount {
		holder.Name = name
		documents = append(documents, holder.AsAccount())
		if changes = append(changes, t.Nest(t.PodSpec(), "serviceAccountName: "+name)); t.Find("serviceAccount") >= 0 {
			changes[0] = t.SetValue(t.FindOnly("serviceAccountName:"), name)
		}
	}
	if slices.ContainsFunc(rel.RBAC().Grants, func(g *index.Grant) bool { return g.Role.Name == m.Name || g.Binding.Name == m.Name }) {
		name += "-access"
	}
	for _, role := range roles {
		role.Name, role.Account, role.Serves = name, holder, m.Hook
		if role.Namespace == rel.Namespace {
			role.Namespace = holder.Namespace
		} else if rel.Environment.Traits.RendersTemplates { // releases in other namespaces have one there too
			role.Name += "-" + holder.Namespace
		}
		documents = append(documents, role.String())
	}
	return append(changes, t.Prepend(documents...))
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
func nextRights(rel *index.Release, d *index.Denial) []index.Permission {
	var verbs []string
	switch {
	case d.Verb != "watch" && deletesWithKubectl(rel, d):
		verbs = []string{"get", "list", "watch"}
	case d.Verb == "list" && d.Pod != nil && !runsOnce(d.Pod) && rel.Environment.Audit && !strings.HasPrefix(d.By.Agent, "kubectl"):
		verbs = []string{"watch"} // an informer
	}
	var next []index.Permission
	for _, verb := range verbs {
		r := index.PermissionFor(d.Request)
		if r.Verb = verb; rel.RBAC().Granting(d.ServiceAccount, r) == nil {
			next = append(next, r)
		}
	}
	return next
}

// roleFor picks the chart's role that should get a right: one that already has
// the resource, else one with its API group, else the narrowest. With none, it has only the namespace for a new one.
func roleFor(rel *index.Release, account record.Ref, r index.Permission) record.Ref {
	best, bestScore := record.Ref{Namespace: r.Namespace}, 0
	resource, _, _ := strings.Cut(r.Resource, "/")
	for _, g := range rel.RBAC().ByServiceAccount[account] {
		m := editable(rel, rel.Manifests.Get(g.Role))
		if m == nil || !g.AppliesIn(r.Namespace) || forElections(g) && resource != "leases" || servesOthers(rel, g.Role, account) {
			continue
		}
		// A hook's need in one namespace is met there, whereas a controller will meet its like in all.
		hasResource := slices.ContainsFunc(g.Rules, func(rule rbacv1.PolicyRule) bool { return slices.Contains(rule.Resources, resource) })
		if r.Namespace != "" && g.Binding.Namespace == "" && !hasResource && rel.WorkloadUsing(account) == nil && m.Hook != nil {
			continue
		}
		score := 1
		if g.Binding.Namespace != "" {
			score++
		}
		if hasResource {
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

// servesOthers reports whether a role is bound to anyone but one ServiceAccount, who would gain its new rules too.
func servesOthers(rel *index.Release, role, account record.Ref) bool {
	return slices.ContainsFunc(rel.RBAC().Grants, func(g *index.Grant) bool {
		return g.Role == role && slices.ContainsFunc(g.Subjects, func(s rbacv1.Subject) bool {
			return s.Kind != rbacv1.ServiceAccountKind || s.Name != account.Name
		})
	})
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
