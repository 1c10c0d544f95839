package index

import (
	"cmp"
	"encoding/json"
	"slices"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/sys/ordered"
	"github.com/lifecycle/lifecycle/internal/text/prose"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// Bindings is a set of RoleBindings and ClusterRoleBindings, indexed by their subjects.
type Bindings struct {
	Grants           []*Grant
	ByServiceAccount map[record.Ref][]*Grant
	// ByName is keyed by the ServiceAccount's name alone, so it also finds a binding that has the wrong namespace.
	ByName  map[string][]*Grant
	byGroup map[string][]*Grant
}

func newBindings() *Bindings {
	return &Bindings{ByServiceAccount: map[record.Ref][]*Grant{}, ByName: map[string][]*Grant{}, byGroup: map[string][]*Grant{}}
}

// add adds a binding. rulesOf returns the rules of the role that it refers to.
func (b *Bindings) add(ref record.Ref, binding *rbacv1.RoleBinding, rulesOf func(role record.Ref) []rbacv1.PolicyRule) {
	role := kube.RoleOf(ref.Namespace, binding)
	grant := &Grant{Binding: ref, Role: role, Subjects: binding.Subjects, Rules: rulesOf(role)}
	b.Grants = append(b.Grants, grant)
	for _, subject := range grant.Subjects {
		if serviceAccount, ok := kube.SubjectServiceAccount(ref.Namespace, subject); ok {
			b.ByServiceAccount[serviceAccount] = append(b.ByServiceAccount[serviceAccount], grant)
			b.ByName[serviceAccount.Name] = ordered.Add(b.ByName[serviceAccount.Name], grant)
		} else if subject.Kind == rbacv1.GroupKind {
			b.byGroup[subject.Name] = append(b.byGroup[subject.Name], grant)
		}
	}
}

// GrantsOf returns the bindings that name a ServiceAccount or one of its groups.
func (b *Bindings) GrantsOf(serviceAccount record.Ref) []*Grant {
	return slices.Concat(
		b.ByServiceAccount[serviceAccount],
		b.byGroup["system:serviceaccounts:"+serviceAccount.Namespace],
		b.byGroup["system:serviceaccounts"],
		b.byGroup["system:authenticated"],
	)
}

// Granting returns a binding that gives a ServiceAccount a permission, or nil.
func (b *Bindings) Granting(serviceAccount record.Ref, p Permission) *Grant {
	for _, grant := range b.GrantsOf(serviceAccount) {
		if grant.Allows(p) {
			return grant
		}
	}
	return nil
}

// CanWrite reports whether a ServiceAccount may make any change that could outlast the release.
func (b *Bindings) CanWrite(serviceAccount record.Ref) bool {
	return slices.ContainsFunc(b.GrantsOf(serviceAccount), func(grant *Grant) bool { return AllowsWrites(grant.Rules) })
}

// AllowsWrites reports whether rules allow any change that could outlast the release.
func AllowsWrites(rules []rbacv1.PolicyRule) bool {
	isWrite := func(verb string) bool {
		return slices.Contains([]string{"*", "create", "update", "patch", "delete", "deletecollection"}, verb)
	}
	isLasting := func(resource string) bool {
		return resource != "events" && !prose.Mentions(resource, "reviews", "/status", "nodes/")
	}
	return slices.ContainsFunc(rules, func(rule rbacv1.PolicyRule) bool {
		return slices.ContainsFunc(rule.Verbs, isWrite) && slices.ContainsFunc(rule.Resources, isLasting)
	})
}

// BindingsWithoutRules indexes the bindings of a cluster. Their grants name a role, and have none of its rules.
func BindingsWithoutRules(namespaced []rbacv1.RoleBinding, clusterWide []rbacv1.ClusterRoleBinding) *Bindings {
	bindings := newBindings()
	noRules := func(record.Ref) []rbacv1.PolicyRule { return nil }
	for _, binding := range namespaced {
		bindings.add(kube.RefTo(kube.RoleBinding, binding.Namespace, binding.Name), &binding, noRules)
	}
	for _, binding := range clusterWide {
		bindings.add(kube.RefTo(kube.ClusterRoleBinding, "", binding.Name), new(rbacv1.RoleBinding(binding)), noRules)
	}
	return bindings
}

// RenderedBindings indexes the bindings among objects that are not installed yet.
// A RoleBinding without a namespace is taken to be in defaultNamespace.
func RenderedBindings(objects []*unstructured.Unstructured, defaultNamespace string) *Bindings {
	bindings := newBindings()
	rulesOf := func(role record.Ref) []rbacv1.PolicyRule { return renderedRules(objects, role) }
	for _, object := range objects {
		ref := kube.RefOf(object)
		switch kube.KindOf(ref) {
		case kube.RoleBinding:
			ref.Namespace = cmp.Or(ref.Namespace, defaultNamespace)
		case kube.ClusterRoleBinding:
			ref.Namespace = ""
		default:
			continue
		}
		bindings.add(ref, kube.As[rbacv1.RoleBinding](object), rulesOf)
	}
	return bindings
}

// renderedRules returns an upper bound on the rules that a role will have once the given objects are installed. It ignores
// namespaces, which may not be chosen yet, and assumes that the built-in roles with write access allow everything.
func renderedRules(objects []*unstructured.Unstructured, role record.Ref) []rbacv1.PolicyRule {
	var rules []rbacv1.PolicyRule
	if slices.Contains([]string{"cluster-admin", "admin", "edit"}, role.Name) {
		rules = append(rules, rbacv1.PolicyRule{APIGroups: []string{"*"}, Resources: []string{"*"}, Verbs: []string{"*"}})
	}
	for _, object := range objects {
		if object.GetKind() == role.Kind && object.GetName() == role.Name {
			rules = append(rules, kube.As[rbacv1.Role](object).Rules...)
		}
	}
	return rules
}

// RBAC holds every binding that a release rendered or that was recorded, whether or not it existed at any given time.
type RBAC struct {
	*Bindings
	rel *Release
}

func indexRBAC(rel *Release) *RBAC {
	rbac := &RBAC{Bindings: newBindings(), rel: rel}
	rulesByRole := map[record.Ref][]rbacv1.PolicyRule{}
	rulesOf := func(role record.Ref) []rbacv1.PolicyRule {
		if _, known := rulesByRole[role]; !known {
			rulesByRole[role] = recordedRules(rel, role)
		}
		return rulesByRole[role]
	}
	added := map[record.Ref]bool{}
	add := func(ref record.Ref, state json.RawMessage) {
		if kube.IsBinding(ref) && !added[ref] {
			added[ref] = true
			rbac.add(ref, kube.Decode[rbacv1.RoleBinding](state), rulesOf)
		}
	}
	for _, m := range rel.Manifests.All {
		if ref := rel.Manifests.InstalledRef(m); rel.Objects.Latest(ref) == nil {
			add(ref, m.Body)
		}
	}
	for _, o := range slices.Concat(rel.Objects.OfKind(kube.RoleBinding), rel.Objects.OfKind(kube.ClusterRoleBinding)) {
		add(o.Ref, rel.Objects.Latest(o.Ref).State)
	}
	// Objects come in order of creation, which is not the same on every run.
	byBinding := func(a, b *Grant) int { return kube.CompareRefs(a.Binding, b.Binding) }
	slices.SortFunc(rbac.Grants, byBinding)
	for _, grants := range rbac.ByServiceAccount {
		slices.SortFunc(grants, byBinding)
	}
	for _, grants := range rbac.ByName {
		slices.SortFunc(grants, byBinding)
	}
	return rbac
}

// recordedRules returns the rules of a role. It prefers the live role to its manifest, because only the live one has
// aggregated rules. It takes the role's state from before the uninstall, because the uninstall deletes the roles from which
// those rules are aggregated.
func recordedRules(rel *Release, role record.Ref) []rbacv1.PolicyRule {
	if o := rel.Objects.Latest(role); o != nil {
		return kube.Decode[rbacv1.Role](o.InstalledState()).Rules
	}
	if m := rel.Manifests.Get(role); m != nil {
		return kube.Decode[rbacv1.Role](m.Body).Rules
	}
	return nil
}

// May reports whether a ServiceAccount may use any of the verbs on an object.
func (r *RBAC) May(serviceAccount, object record.Ref, verbs ...string) bool {
	p := Permission{Group: object.Group, Resource: r.rel.Kinds.Resource(object), Namespace: object.Namespace, Name: object.Name}
	return slices.ContainsFunc(verbs, func(verb string) bool {
		p.Verb = verb
		return r.Granting(serviceAccount, p) != nil
	})
}

// MissingAt returns the role or the binding of a grant that did not exist at a time, or nil if both did.
// One that was neither rendered nor recorded belongs to the cluster, and is taken to exist.
func (r *RBAC) MissingAt(grant *Grant, at time.Time) *record.Ref {
	for _, ref := range []record.Ref{grant.Role, grant.Binding} {
		known := r.rel.Manifests.Get(ref) != nil || r.rel.Objects.Latest(ref) != nil
		if known && !r.rel.Objects.Existed(ref, at, at) {
			return &ref
		}
	}
	return nil
}

func (r *RBAC) existedAt(grant *Grant, at time.Time) bool { return r.MissingAt(grant, at) == nil }
