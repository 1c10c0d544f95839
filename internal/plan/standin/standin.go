// Package standin makes permissive CRDs for custom resources that nobody defines.
package standin

import (
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/plan/manifest"
)

// CRD is a custom resource definition.
type CRD = apiextensionsv1.CustomResourceDefinition

// DefinedKinds returns the scope of each kind that the CRDs among docs define.
func DefinedKinds(docs []manifest.Doc) (namespaced map[schema.GroupKind]bool) {
	namespaced = map[schema.GroupKind]bool{}
	for _, doc := range docs {
		if kube.ObjectKind(doc.Unstructured) == kube.CRD {
			spec := func(path ...string) string {
				return kube.Field(doc.Unstructured, append([]string{"spec"}, path...)...)
			}
			namespaced[schema.GroupKind{Group: spec("group"), Kind: spec("names", "kind")}] = spec("scope") == string(apiextensionsv1.NamespaceScoped)
		}
	}
	return namespaced
}

// ForKind returns a CRD for a kind, in each version that docs use.
func ForKind(kind schema.GroupKind, docs []manifest.Doc) *CRD {
	singular := strings.ToLower(kind.Kind)
	plural := kube.GuessResource(kind)
	var versions []string
	for _, doc := range docs {
		if gvk := doc.GroupVersionKind(); gvk.GroupKind() == kind && !slices.Contains(versions, gvk.Version) {
			versions = append(versions, gvk.Version)
		}
		// The chart's own roles know irregular plurals better than a guess does.
		for _, named := range resourcesIn(rulesIn(doc)) {
			if named.Group == kind.Group && slices.Contains([]string{singular, singular + "s", singular + "es"}, named.Resource) {
				plural = named.Resource
			}
		}
	}
	return build(kind, plural, versions)
}

// ForResource returns a CRD for a resource that only a role names.
func ForResource(resource schema.GroupResource) *CRD {
	singular := strings.TrimSuffix(resource.Resource, "s")
	for _, ending := range [][2]string{{"ies", "y"}, {"sses", "ss"}, {"xes", "x"}, {"ches", "ch"}, {"shes", "sh"}} {
		if stem, ok := strings.CutSuffix(resource.Resource, ending[0]); ok {
			singular = stem + ending[1]
		}
	}
	kind := schema.GroupKind{Group: resource.Group, Kind: strings.ToUpper(singular[:1]) + singular[1:]}
	return build(kind, resource.Resource, []string{"v1"})
}

func build(kind schema.GroupKind, plural string, versions []string) *CRD {
	crd := &CRD{
		TypeMeta: metav1.TypeMeta{APIVersion: apiextensionsv1.SchemeGroupVersion.String(), Kind: kube.CRD.Kind},
		ObjectMeta: metav1.ObjectMeta{
			Name:        plural + "." + kind.Group,
			Annotations: map[string]string{apiextensionsv1.KubeAPIApprovedAnnotation: "unapproved, a stand-in"},
		},
		Spec: apiextensionsv1.CustomResourceDefinitionSpec{
			Group: kind.Group, Scope: apiextensionsv1.NamespaceScoped,
			Names: apiextensionsv1.CustomResourceDefinitionNames{Kind: kind.Kind, Plural: plural, Singular: strings.ToLower(kind.Kind)},
		},
	}
	// By convention ClusterIssuer is cluster-scoped, and a database's Cluster is not.
	if strings.HasPrefix(kind.Kind, "Cluster") && kind.Kind != "Cluster" {
		crd.Spec.Scope = apiextensionsv1.ClusterScoped
	}
	for i, version := range versions {
		crd.Spec.Versions = append(crd.Spec.Versions, apiextensionsv1.CustomResourceDefinitionVersion{
			Name: version, Served: true, Storage: i == 0,
			Schema: &apiextensionsv1.CustomResourceValidation{
				OpenAPIV3Schema: &apiextensionsv1.JSONSchemaProps{Type: "object", XPreserveUnknownFields: new(true)},
			},
		})
	}
	return crd
}

// CustomResourcesGrantedTo returns the custom resources in the roles that a set binds to an account.
func CustomResourcesGrantedTo(account string, set *manifest.Set) (named []schema.GroupResource) {
	for _, grant := range set.GrantsTo(account, "") {
		named = append(named, resourcesIn(grant.Rules)...)
	}
	return named
}

// MayCreateCRDs reports whether a role among docs allows creating CRDs.
func MayCreateCRDs(docs []manifest.Doc) bool {
	createCRDs := index.Permission{Verb: "create", Group: kube.CRD.Group, Resource: "customresourcedefinitions"}
	return slices.ContainsFunc(docs, func(doc manifest.Doc) bool {
		return kube.Field(doc.Unstructured, "roleRef", "name") == "cluster-admin" || index.Covers(rulesIn(doc), createCRDs)
	})
}

func rulesIn(doc manifest.Doc) []rbacv1.PolicyRule {
	if kube.ObjectKind(doc.Unstructured).Group != rbacv1.GroupName {
		return nil
	}
	return kube.As[rbacv1.Role](doc.Unstructured).Rules
}

func resourcesIn(rules []rbacv1.PolicyRule) []schema.GroupResource {
	var named []schema.GroupResource
	for _, rule := range rules {
		if slices.Equal(rule.Verbs, []string{"use"}) { // a policy to be admitted under, not to be read
			continue
		}
		for _, group := range rule.APIGroups {
			for _, resource := range rule.Resources {
				if kube.IsCustomGroup(group) && len(resource) > 1 && !strings.ContainsAny(group+resource, "*/") {
					named = append(named, schema.GroupResource{Group: group, Resource: resource})
				}
			}
		}
	}
	return named
}

// Custom is kube.IsCustomGroup.
func Custom(group string) bool { return kube.IsCustomGroup(group) }
