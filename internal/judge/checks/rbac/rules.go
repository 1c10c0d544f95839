package rbac

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/lifecycle/lifecycle/internal/judge/finding"
	"github.com/lifecycle/lifecycle/internal/judge/remedy"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/sys/ordered"
	"github.com/lifecycle/lifecycle/internal/text/prose"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// missingRule is the verbs that a ServiceAccount lacks on one resource in one namespace.
type missingRule struct {
	// Permission has the group, the resource and the namespace, and neither a verb nor a name.
	index.Permission
	verbs []string
	// names are those of the objects that were asked for. A request without a name adds "".
	names []string
}

// groupIntoRules groups permissions by resource and namespace. The order of a program's requests varies from one test to the
// next and the text of a finding must not, so the rules, verbs and names are sorted.
func groupIntoRules(permissions []index.Permission) []*missingRule {
	var rules []*missingRule
	byResource := map[index.Permission]*missingRule{}
	for _, permission := range permissions {
		key := index.Permission{Group: permission.Group, Resource: permission.Resource, Namespace: permission.Namespace}
		rule := byResource[key]
		if rule == nil {
			rule = &missingRule{Permission: key}
			byResource[key] = rule
			rules = append(rules, rule)
		}
		rule.verbs = ordered.Add(rule.verbs, permission.Verb)
		rule.names = ordered.Add(rule.names, permission.Name)
	}
	usualOrder := []string{"get", "list", "watch", "create", "update", "patch", "delete"}
	for _, rule := range rules {
		slices.Sort(rule.names)
		slices.SortStableFunc(rule.verbs, func(a, b string) int {
			return cmp.Compare(slices.Index(usualOrder, a), slices.Index(usualOrder, b))
		})
	}
	slices.SortStableFunc(rules, func(a, b *missingRule) int { return cmp.Compare(a.Resource, b.Resource) })
	return rules
}

func (r *missingRule) hasAnyVerb(verbs ...string) bool {
	return slices.ContainsFunc(verbs, func(verb string) bool { return slices.Contains(r.verbs, verb) })
}

// namesIn returns the resourceNames that the rule gets in a role, which may be nil.
// A rule is limited to names only if the role already limits that resource to names.
func (r *missingRule) namesIn(role *record.Manifest) []string {
	if role == nil || slices.Contains(r.names, "") {
		return nil
	}
	for _, existing := range kube.Decode[rbacv1.Role](role.Body).Rules {
		if len(existing.ResourceNames) > 0 && slices.Contains(existing.Resources, r.Resource) {
			return r.names
		}
	}
	return nil
}

// describeScope says where a rule is needed, as in " at cluster scope". It returns "" for the ServiceAccount's own namespace.
func describeScope(rel *index.Release, rule *missingRule, serviceAccount record.Ref) string {
	resource, _, _ := strings.Cut(rule.Resource, "/")
	kind, known := rel.Kinds.Served(rule.Group, resource)
	switch {
	case rule.Namespace == "" && (kind.Namespaced || !known):
		return " at cluster scope"
	case rule.Namespace != "" && rule.Namespace != serviceAccount.Namespace:
		return " in namespace " + rule.Namespace
	}
	return ""
}

// adviseMissingRules says which rules give a workload's ServiceAccount the permissions that it was denied, and where they go.
func adviseMissingRules(rel *index.Release, draft *finding.Draft, denials []*index.Denial) {
	serviceAccount := denials[0].ServiceAccount
	var missing []index.Permission
	for _, denial := range denials {
		missing = slices.Concat(missing, denial.Missing, permissionsNeededNext(rel, denial))
	}
	if len(missing) == 0 {
		draft.Advise("Let %s update the finalizers subresource of the owner's kind, not of %s.", serviceAccount, denials[0].Resource)
		return
	}

	g := granter{rel: rel, workload: rel.Manifests.Get(draft.Object), serviceAccount: serviceAccount}
	rules := groupIntoRules(missing)
	advice, intents := g.grant(rules)
	draft.Advise("%s", advice)
	// The advice names every rule, but a rule that allows escalation is left out of the edits.
	safeRules := slices.DeleteFunc(slices.Clone(rules), g.allowsEscalation)
	if len(safeRules) == 0 {
		draft.Withheld = "that permission would let its holder gain others, which is for a person to decide"
	} else if len(safeRules) < len(rules) {
		_, intents = g.grant(safeRules)
	}
	draft.Propose(intents...)
}

// granter works out how to give rules to the ServiceAccount of a workload.
type granter struct {
	rel *index.Release
	// workload is nil if the chart does not render it.
	workload       *record.Manifest
	serviceAccount record.Ref
}

// allowsEscalation reports whether a rule is a wildcard, or lets its holder obtain permissions that it does not have.
func (g granter) allowsEscalation(rule *missingRule) bool {
	isWildcard := rule.hasAnyVerb("*") || strings.Contains(rule.Group+rule.Resource, "*")
	if isWildcard || rule.hasAnyVerb("escalate", "bind", "impersonate") || rule.Resource == "nodes/proxy" {
		return true
	}
	yieldsTokens := rule.Group == "" &&
		(rule.Resource == "secrets" && rule.hasAnyVerb("get", "list", "watch") || rule.Resource == "serviceaccounts/token")
	role := g.roleFor(rule)
	bindsRoleEverywhere := func(grant *index.Grant) bool { return grant.Role == role && grant.Binding.Namespace == "" }
	inAllNamespaces := rule.Namespace == "" ||
		slices.ContainsFunc(g.rel.RBAC().ByServiceAccount[g.serviceAccount], bindsRoleEverywhere)
	return yieldsTokens && inAllNamespaces && len(rule.namesIn(g.rel.Manifests.Get(role))) == 0
}

// grant returns the advice and the changes that give the ServiceAccount some rules.
func (g granter) grant(rules []*missingRule) (advice string, intents []remedy.Intent) {
	var roles []record.Ref
	rulesByRole := map[record.Ref][]*missingRule{}
	for _, rule := range rules {
		role := g.roleFor(rule)
		roles = ordered.Add(roles, role)
		rulesByRole[role] = append(rulesByRole[role], rule)
	}

	var sentences []string
	var newRoles []remedy.NewRole
	for _, role := range roles {
		existing := g.rel.Manifests.Get(role)
		policyRules, allowed := asPolicyRules(rulesByRole[role], existing)
		if existing != nil {
			sentences = append(sentences, fmt.Sprintf("In %s, allow %s.", role, allowed))
			intents = append(intents, remedy.AddRules(existing, policyRules))
			continue
		}
		newRoles = append(newRoles, remedy.NewRole{Namespace: role.Namespace, Rules: policyRules})
		roleKind := "ClusterRole"
		bindingKind := "ClusterRoleBinding"
		if role.Namespace != "" {
			roleKind = "Role" + describeScope(g.rel, rulesByRole[role][0], g.serviceAccount)
			bindingKind = "RoleBinding"
		}
		sentences = append(sentences, fmt.Sprintf("Add a %s that allows %s, and a %s to %s.", roleKind, allowed, bindingKind,
			g.serviceAccount))
	}
	if g.workload != nil && len(newRoles) > 0 {
		intents = append(intents, remedy.AddRoles(g.workload, g.serviceAccount, newRoles))
		if hook := g.workload.Hook; hook != nil {
			sentences = append(sentences,
				fmt.Sprintf("Make both %s hooks with a weight below %d.", prose.List(hook.Events, "and"), hook.Weight))
		}
	}
	return strings.Join(sentences, " "), intents
}

// asPolicyRules returns rules as they are written in a role, which may be nil, and a phrase that says what they allow.
func asPolicyRules(rules []*missingRule, role *record.Manifest) (policyRules []rbacv1.PolicyRule, allowed string) {
	var phrases []string
	for _, rule := range rules {
		names := rule.namesIn(role)
		phrase := prose.List(rule.verbs, "and") + " on " + rule.QualifiedResource()
		if len(names) > 0 {
			phrase += " named " + prose.ShortList(names)
		}
		phrases = append(phrases, phrase)
		policyRules = append(policyRules, rbacv1.PolicyRule{
			APIGroups:     []string{rule.Group},
			Resources:     []string{rule.Resource},
			ResourceNames: names,
			Verbs:         rule.verbs,
		})
	}
	return policyRules, strings.Join(phrases, "; ")
}
