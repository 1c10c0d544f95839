package index

import (
	"encoding/json"
	"slices"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/component-helpers/auth/rbac/validation"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/text/prose"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// Right is one verb on one resource.
type Permission struct {
	Verb, Group string
	// Resource includes the subresource, as in "pods/log".
	Resource string
	// Namespace is empty at cluster scope.
	Namespace, Name string
}

// RightOf returns what the authorizer checks for a request.
func PermissionFor(r *record.Request) Permission {
	resource := r.Resource
	if r.Subresource != "" {
		resource += "/" + r.Subresource
	}
	wanted := Permission{r.Verb, r.Group, resource, r.Namespace, r.Name}
	if r.Verb == "create" && r.Subresource == "" {
		wanted.Name = "" // the authorizer does not know it
	}
	return wanted
}

// Qualified is such as "pods" or "jobs (batch)".
func (r Permission) QualifiedResource() string {
	if r.Group == "" {
		return r.Resource
	}
	return r.Resource + " (" + r.Group + ")"
}

// Grant is a binding with the rules of its role.
type Grant struct {
	Binding, Role record.Ref
	Subjects      []rbacv1.Subject
	Rules         []rbacv1.PolicyRule
}

// Reaches reports whether the binding has any say in a namespace.
func (g *Grant) AppliesIn(namespace string) bool {
	return g.Binding.Namespace == "" || g.Binding.Namespace == namespace
}

// Allows reports whether the binding gives its subjects a right.
func (g *Grant) Allows(r Permission) bool { return g.AppliesIn(r.Namespace) && Covers(g.Rules, r) }

// Covers reports whether rules hold a right, wherever they are bound.
func Covers(rules []rbacv1.PolicyRule, r Permission) bool {
	wanted := rbacv1.PolicyRule{Verbs: []string{r.Verb}, APIGroups: []string{r.Group}, Resources: []string{r.Resource}}
	if r.Name != "" {
		wanted.ResourceNames = []string{r.Name}
	}
	covered, _ := validation.Covers(rules, []rbacv1.PolicyRule{wanted})
	return covered
}

// RBAC holds every binding that was rendered or recorded, whether or not it
// existed at any given time.
type RBAC struct {
	rel              *Release
	Grants           []*Grant
	ByServiceAccount map[record.Ref][]*Grant
	byGroup          map[string][]*Grant
	// ByName is by the account's name alone, to find a binding with the wrong namespace.
	ByName map[string][]*Grant
}

func indexRBAC(rel *Release) *RBAC {
	x := &RBAC{rel: rel, ByServiceAccount: map[record.Ref][]*Grant{}, byGroup: map[string][]*Grant{}, ByName: map[string][]*Grant{}}
	rules := map[record.Ref][]rbacv1.PolicyRule{}
	seen := map[record.Ref]bool{}
	add := func(ref record.Ref, raw json.RawMessage) {
		if !kube.IsBinding(ref) || seen[ref] {
			return
		}
		seen[ref] = true
		binding := kube.Decode[rbacv1.RoleBinding](raw)
		g := &Grant{Binding: ref, Role: kube.RoleOf(ref.Namespace, binding), Subjects: binding.Subjects}
		if _, known := rules[g.Role]; !known {
			rules[g.Role] = rulesOf(rel, g.Role)
		}
		g.Rules = rules[g.Role]
		x.add(g)
	}
	for _, m := range rel.Manifests.All {
		if rel.Objects.Latest(rel.Manifests.InstalledRef(m)) == nil {
			add(rel.Manifests.InstalledRef(m), m.Body)
		}
	}
	for _, o := range slices.Concat(rel.Objects.OfKind(kube.RoleBinding), rel.Objects.OfKind(kube.ClusterRoleBinding)) {
		add(o.Ref, rel.Objects.Latest(o.Ref).State)
	}
	// Objects come in order of creation, which is not the same on every run.
	byName := func(a, b *Grant) int { return kube.CompareRefs(a.Binding, b.Binding) }
	slices.SortFunc(x.Grants, byName)
	for _, grants := range x.ByServiceAccount {
		slices.SortFunc(grants, byName)
	}
	return x
}

// rulesOf prefers the live role, in which aggregated rules are filled in. They
// drain away again as the uninstall deletes their sources.
func rulesOf(rel *Release, role record.Ref) []rbacv1.PolicyRule {
	if o := rel.Objects.Latest(role); o != nil {
		return kube.Decode[rbacv1.Role](o.InstalledState()).Rules
	}
	if m := rel.Manifests.Get(role); m != nil {
		return kube.Decode[rbacv1.Role](m.Body).Rules
	}
	return nil
}

func (x *RBAC) add(g *Grant) {
	x.Grants = append(x.Grants, g)
	for _, s := range g.Subjects {
		if account, ok := kube.SubjectServiceAccount(g.Binding.Namespace, s); ok {
			x.ByServiceAccount[account] = append(x.ByServiceAccount[account], g)
			x.ByName[account.Name] = append(x.ByName[account.Name], g)
		} else if s.Kind == rbacv1.GroupKind {
			x.byGroup[s.Name] = append(x.byGroup[s.Name], g)
		}
	}
}

// GrantsOf returns the bindings that name an account or one of its groups.
func (x *RBAC) GrantsOf(account record.Ref) []*Grant {
	return slices.Concat(x.ByServiceAccount[account], x.byGroup["system:serviceaccounts:"+account.Namespace],
		x.byGroup["system:serviceaccounts"], x.byGroup["system:authenticated"])
}

// Granting returns a binding that gives an account a right, or nil.
func (x *RBAC) Granting(account record.Ref, r Permission) *Grant {
	for _, g := range x.GrantsOf(account) {
		if g.Allows(r) {
			return g
		}
	}
	return nil
}

// Writes reports whether an account may change anything that could outlive it.
func (x *RBAC) CanWrite(account record.Ref) bool {
	changes := func(verb string) bool {
		return slices.Contains([]string{"*", "create", "update", "patch", "delete", "deletecollection"}, verb)
	}
	lasting := func(resource string) bool {
		return resource != "events" && !prose.Mentions(resource, "reviews", "/status", "nodes/")
	}
	for _, g := range x.GrantsOf(account) {
		for _, rule := range g.Rules {
			if slices.ContainsFunc(rule.Verbs, changes) && slices.ContainsFunc(rule.Resources, lasting) {
				return true
			}
		}
	}
	return false
}

// May reports whether an account has any of the verbs on an object.
func (x *RBAC) May(account, on record.Ref, verbs ...string) bool {
	return slices.ContainsFunc(verbs, func(verb string) bool {
		return x.Granting(account, Permission{verb, on.Group, x.rel.Kinds.Resource(on), on.Namespace, on.Name}) != nil
	})
}

// Lapsed returns the binding or role of a grant that did not exist at a time, or nil.
func (x *RBAC) MissingAt(g *Grant, at time.Time) *record.Ref {
	for _, ref := range []record.Ref{g.Role, g.Binding} {
		if (x.rel.Manifests.Get(ref) != nil || x.rel.Objects.Latest(ref) != nil) && !x.rel.Objects.Existed(ref, at, at) {
			return &ref
		}
	}
	return nil
}
