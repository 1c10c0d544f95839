package manifest

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/model/shellscript"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// Rights are the rules that an account has in one namespace, or in all if that is empty.
type Rights struct {
	Namespace string
	Rules     []rbacv1.PolicyRule
}

// RightsOf returns what the set's bindings give the accounts of a name. Objects without a namespace are in home.
func (s *Set) RightsOf(account, home string) (all []Rights) {
	for _, doc := range s.Docs {
		if !kube.IsBinding(kube.RefOf(doc.Unstructured)) {
			continue
		}
		binding := kube.As[rbacv1.RoleBinding](doc.Unstructured)
		if !slices.ContainsFunc(binding.Subjects, func(s rbacv1.Subject) bool { return s.Kind == rbacv1.ServiceAccountKind && s.Name == account }) {
			continue
		}
		var rights Rights
		if kube.ObjectKind(doc.Unstructured) == kube.RoleBinding {
			rights.Namespace = cmp.Or(doc.GetNamespace(), home)
		}
		if slices.Contains([]string{"cluster-admin", "admin", "edit"}, binding.RoleRef.Name) {
			rights.Rules = []rbacv1.PolicyRule{{APIGroups: []string{"*"}, Resources: []string{"*"}, Verbs: []string{"*"}}}
		}
		for _, role := range s.Docs {
			if role.GetKind() == binding.RoleRef.Kind && role.GetName() == binding.RoleRef.Name {
				rights.Rules = append(rights.Rules, kube.As[rbacv1.Role](role.Unstructured).Rules...)
			}
		}
		all = append(all, rights)
	}
	return all
}

// Allow reports whether the rules have one of the verbs on a resource, for some name or for all.
func (r Rights) Allow(resource schema.GroupResource, verbs ...string) bool {
	has := func(list []string, word string) bool {
		return slices.Contains(list, word) || slices.Contains(list, "*")
	}
	return slices.ContainsFunc(r.Rules, func(rule rbacv1.PolicyRule) bool {
		return has(rule.APIGroups, resource.Group) && has(rule.Resources, resource.Resource) &&
			slices.ContainsFunc(verbs, func(verb string) bool { return has(rule.Verbs, verb) })
	})
}

// Script reads the script of one of the set's workloads.
func (s *Set) Script(workload *unstructured.Unstructured) *shellscript.Script {
	return shellscript.Of(&kube.PodTemplate(workload).Spec, func(name string) map[string]string {
		for _, doc := range s.Docs {
			if kube.ObjectKind(doc.Unstructured) == kube.ConfigMap && doc.GetName() == name {
				return kube.As[corev1.ConfigMap](doc.Unstructured).Data
			}
		}
		return nil
	})
}

// Recorded returns the set that a recording's manifests stand for.
func Recorded(release *record.Release) *Set {
	set := &Set{Files: release.Files}
	for _, m := range release.Manifests {
		set.Docs = append(set.Docs, Doc{Unstructured: &unstructured.Unstructured{Object: *kube.Decode[map[string]any](m.Body)}, Source: m.Source, Hook: m.Hook, FromCRDs: m.FromCRDs})
	}
	return set
}
