package index

import (
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/component-helpers/auth/rbac/validation"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// Permission is one verb on one resource.
type Permission struct {
	Verb, Group string
	// Resource includes the subresource, as in "pods/log".
	Resource string
	// Namespace is empty at cluster scope.
	Namespace string
	// Name is empty for a permission on all objects of the resource.
	Name string
}

// PermissionFor returns the permission that the authorizer checks for a request.
func PermissionFor(r *record.Request) Permission {
	p := Permission{Verb: r.Verb, Group: r.Group, Resource: r.Resource, Namespace: r.Namespace, Name: kube.AuthorizedName(r)}
	if r.Subresource != "" {
		p.Resource += "/" + r.Subresource
	}
	return p
}

// QualifiedResource returns the resource with its API group, such as "pods" or "jobs (batch)".
func (p Permission) QualifiedResource() string {
	if p.Group == "" {
		return p.Resource
	}
	return p.Resource + " (" + p.Group + ")"
}

// Covers reports whether rules include a permission. It ignores the namespace, which depends on the binding.
func Covers(rules []rbacv1.PolicyRule, p Permission) bool {
	wanted := rbacv1.PolicyRule{Verbs: []string{p.Verb}, APIGroups: []string{p.Group}, Resources: []string{p.Resource}}
	if p.Name != "" {
		wanted.ResourceNames = []string{p.Name}
	}
	covered, _ := validation.Covers(rules, []rbacv1.PolicyRule{wanted})
	return covered
}

// Grant is a RoleBinding or ClusterRoleBinding, together with the rules of its role.
type Grant struct {
	Binding, Role record.Ref
	Subjects      []rbacv1.Subject
	Rules         []rbacv1.PolicyRule
}

// AppliesIn reports whether the binding has any effect in a namespace. The empty namespace is the cluster scope.
func (g *Grant) AppliesIn(namespace string) bool {
	return g.Binding.Namespace == "" || g.Binding.Namespace == namespace
}

// Allows reports whether the binding gives its subjects a permission.
func (g *Grant) Allows(p Permission) bool { return g.AppliesIn(p.Namespace) && Covers(g.Rules, p) }

// AllowsOnAll reports whether the binding allows one of the verbs on all objects of a resource, wherever it applies.
func (g *Grant) AllowsOnAll(resource schema.GroupResource, verbs ...string) bool {
	return g.allowsOnName(resource, "", verbs)
}

// AllowsOnSome is like AllowsOnAll, but also counts the rules that are limited by resourceNames.
func (g *Grant) AllowsOnSome(resource schema.GroupResource, verbs ...string) bool {
	names := []string{""}
	for _, rule := range g.Rules {
		names = append(names, rule.ResourceNames...)
	}
	return slices.ContainsFunc(names, func(name string) bool { return g.allowsOnName(resource, name, verbs) })
}

func (g *Grant) allowsOnName(resource schema.GroupResource, name string, verbs []string) bool {
	return slices.ContainsFunc(verbs, func(verb string) bool {
		return Covers(g.Rules, Permission{Verb: verb, Group: resource.Group, Resource: resource.Resource, Name: name})
	})
}
