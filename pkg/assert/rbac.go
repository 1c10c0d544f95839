package assert

import (
	"cmp"
	"encoding/json"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/component-helpers/auth/rbac/validation"

	"github.com/lifecycle/lifecycle/internal/kube"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// right is one verb on one resource.
type right struct {
	verb, group string
	// resource includes the subresource, as in "pods/log".
	resource string
	// namespace is empty at cluster scope.
	namespace, name string
}

func rightOf(r *record.Request) right {
	resource := r.Resource
	if r.Subresource != "" {
		resource += "/" + r.Subresource
	}
	wanted := right{r.Verb, r.Group, resource, r.Namespace, r.Name}
	if r.Verb == "create" && r.Subresource == "" {
		wanted.name = "" // the authorizer does not know it
	}
	return wanted
}

func (r right) qualified() string {
	if r.group == "" {
		return r.resource
	}
	return r.resource + " (" + r.group + ")"
}

// grant is a binding with the rules of its role.
type grant struct {
	binding, role record.Ref
	subjects      []rbacv1.Subject
	rules         []rbacv1.PolicyRule
}

// reaches reports whether the binding has any say in a namespace.
func (g *grant) reaches(namespace string) bool {
	return g.binding.Namespace == "" || g.binding.Namespace == namespace
}

func (g *grant) allows(r right) bool { return g.reaches(r.namespace) && covers(g.rules, r) }

func covers(rules []rbacv1.PolicyRule, r right) bool {
	wanted := rbacv1.PolicyRule{Verbs: []string{r.verb}, APIGroups: []string{r.group}, Resources: []string{r.resource}}
	if r.name != "" {
		wanted.ResourceNames = []string{r.name}
	}
	covered, _ := validation.Covers(rules, []rbacv1.PolicyRule{wanted})
	return covered
}

// rbacIndex holds every binding that was rendered or recorded, whether or not it
// existed at any given time.
type rbacIndex struct {
	grants    []*grant
	byAccount map[record.Ref][]*grant
	byGroup   map[string][]*grant
	// byName is by the account's name alone, to find a binding with the wrong namespace.
	byName map[string][]*grant
}

func (v *view) indexRBAC() *rbacIndex {
	x := &rbacIndex{byAccount: map[record.Ref][]*grant{}, byGroup: map[string][]*grant{}, byName: map[string][]*grant{}}
	rules := map[record.Ref][]rbacv1.PolicyRule{}
	seen := map[record.Ref]bool{}
	add := func(ref record.Ref, raw json.RawMessage) {
		if !isBinding(ref) || seen[ref] {
			return
		}
		seen[ref] = true
		binding := decode[rbacv1.RoleBinding](raw)
		g := &grant{binding: ref, role: refTo(clusterRoleKind, "", binding.RoleRef.Name), subjects: binding.Subjects}
		if binding.RoleRef.Kind == roleKind.Kind {
			g.role = refTo(roleKind, ref.Namespace, binding.RoleRef.Name)
		}
		if _, known := rules[g.role]; !known {
			rules[g.role] = v.rulesOf(g.role)
		}
		g.rules = rules[g.role]
		x.add(g)
	}
	for _, m := range v.rendered() {
		if v.latest(v.landed(m)) == nil {
			add(v.landed(m), m.Body)
		}
	}
	for _, o := range slices.Concat(v.byKind[roleBindingKind], v.byKind[clusterRoleBindingKind]) {
		add(o.Ref, v.latest(o.Ref).State)
	}
	// Objects come in order of creation, which is not the same on every run.
	byName := func(a, b *grant) int { return compareRefs(a.binding, b.binding) }
	slices.SortFunc(x.grants, byName)
	for _, grants := range x.byAccount {
		slices.SortFunc(grants, byName)
	}
	return x
}

// rulesOf prefers the live role, in which aggregated rules are filled in. They
// drain away again as the uninstall deletes their sources.
func (v *view) rulesOf(role record.Ref) []rbacv1.PolicyRule {
	if o := v.latest(role); o != nil {
		return decode[rbacv1.Role](o.installed()).Rules
	}
	if m := v.manifest(role); m != nil {
		return decode[rbacv1.Role](m.Body).Rules
	}
	return nil
}

func (x *rbacIndex) add(g *grant) {
	x.grants = append(x.grants, g)
	for _, s := range g.subjects {
		if account, ok := subjectAccount(s, g.binding); ok {
			x.byAccount[account] = append(x.byAccount[account], g)
			x.byName[account.Name] = append(x.byName[account.Name], g)
		} else if s.Kind == rbacv1.GroupKind {
			x.byGroup[s.Name] = append(x.byGroup[s.Name], g)
		}
	}
}

func subjectAccount(s rbacv1.Subject, binding record.Ref) (record.Ref, bool) {
	if s.Kind == rbacv1.UserKind {
		return kube.Account(s.Name)
	}
	return refTo(accountKind, cmp.Or(s.Namespace, binding.Namespace), s.Name), s.Kind == rbacv1.ServiceAccountKind
}

func (x *rbacIndex) grantsOf(account record.Ref) []*grant {
	return slices.Concat(x.byAccount[account], x.byGroup["system:serviceaccounts:"+account.Namespace],
		x.byGroup["system:serviceaccounts"], x.byGroup["system:authenticated"])
}

// granting returns a binding that gives an account a right, or nil.
func (x *rbacIndex) granting(account record.Ref, r right) *grant {
	for _, g := range x.grantsOf(account) {
		if g.allows(r) {
			return g
		}
	}
	return nil
}

// writes reports whether an account may change anything that could outlive it.
func (x *rbacIndex) writes(account record.Ref) bool {
	changes := func(verb string) bool {
		return slices.Contains([]string{"*", "create", "update", "patch", "delete", "deletecollection"}, verb)
	}
	lasting := func(resource string) bool {
		return resource != "events" && !containsAny(resource, "reviews", "/status", "nodes/")
	}
	for _, g := range x.grantsOf(account) {
		for _, rule := range g.rules {
			if slices.ContainsFunc(rule.Verbs, changes) && slices.ContainsFunc(rule.Resources, lasting) {
				return true
			}
		}
	}
	return false
}

// may reports whether an account has any of the verbs on an object.
func (v *view) may(account, on record.Ref, verbs ...string) bool {
	return slices.ContainsFunc(verbs, func(verb string) bool {
		return v.rbac().granting(account, right{verb, on.Group, v.resource(on), on.Namespace, on.Name}) != nil
	})
}

func compareRefs(a, b record.Ref) int {
	return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Group, b.Group))
}
