// Package standin generates substitutes for what a chart expects of a cluster and a test cluster lacks: permissive CRDs for
// custom resources that nothing defines, classes such as a StorageClass, and node labels.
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

// DefinedKinds returns the kinds that the CRDs among docs define, each mapped to whether it is namespaced.
func DefinedKinds(docs []manifest.Doc) (namespaced map[schema.GroupKind]bool) {
	namespaced = map[schema.GroupKind]bool{}
	for _, doc := range docs {
		crd := doc.Unstructured
		if kube.ObjectKind(crd) != kube.CRD {
			continue
		}
		kind := schema.GroupKind{Group: kube.Field(crd, "spec", "group"), Kind: kube.Field(crd, "spec", "names", "kind")}
		namespaced[kind] = kube.Field(crd, "spec", "scope") == string(apiextensionsv1.NamespaceScoped)
	}
	return namespaced
}

// ForKind returns a stand-in CRD for a kind. It serves each version in which docs use the kind.
func ForKind(kind schema.GroupKind, docs []manifest.Doc) *CRD {
	singular := strings.ToLower(kind.Kind)
	plural := kube.GuessResource(kind)
	possiblePlurals := []string{singular, singular + "s", singular + "es"}
	var versions []string
	for _, doc := range docs {
		if gvk := doc.GroupVersionKind(); gvk.GroupKind() == kind && !slices.Contains(versions, gvk.Version) {
			versions = append(versions, gvk.Version)
		}
		// If an RBAC rule of the chart names the resource, its plural is better than the guess.
		for _, named := range customResourcesIn(rulesIn(doc)) {
			if named.Group == kind.Group && slices.Contains(possiblePlurals, named.Resource) {
				plural = named.Resource
			}
		}
	}
	return permissiveCRD(kind, plural, versions)
}

// ForResource returns a stand-in CRD for a resource that only an RBAC rule names. Its kind is guessed from the plural.
func ForResource(resource schema.GroupResource) *CRD {
	singular := singularOf(resource.Resource)
	kind := schema.GroupKind{Group: resource.Group, Kind: strings.ToUpper(singular[:1]) + singular[1:]}
	return permissiveCRD(kind, resource.Resource, []string{"v1"})
}

func singularOf(plural string) string {
	singular := strings.TrimSuffix(plural, "s")
	singularEndings := map[string]string{"ies": "y", "sses": "ss", "xes": "x", "ches": "ch", "shes": "sh"}
	for pluralEnding, singularEnding := range singularEndings {
		if stem, ok := strings.CutSuffix(plural, pluralEnding); ok {
			singular = stem + singularEnding
		}
	}
	return singular
}

// approval is what a stand-in CRD says in the annotation that a CRD of a Kubernetes API group must have.
const approval = "unapproved, a stand-in"

// IsCRD reports whether a CRD with these annotations is a stand-in.
func IsCRD(annotations map[string]string) bool {
	return annotations[apiextensionsv1.KubeAPIApprovedAnnotation] == approval
}

// permissiveCRD returns a CRD whose schema accepts any object.
func permissiveCRD(kind schema.GroupKind, plural string, versions []string) *CRD {
	crd := &CRD{
		TypeMeta: metav1.TypeMeta{APIVersion: apiextensionsv1.SchemeGroupVersion.String(), Kind: kube.CRD.Kind},
		ObjectMeta: metav1.ObjectMeta{
			Name:        plural + "." + kind.Group,
			Annotations: map[string]string{apiextensionsv1.KubeAPIApprovedAnnotation: approval},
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

// CustomResourcesGrantedTo returns the custom resources in the roles that a set binds to a ServiceAccount.
func CustomResourcesGrantedTo(serviceAccount string, set *manifest.Set) (named []schema.GroupResource) {
	for _, grant := range set.GrantsTo(serviceAccount, "") {
		named = append(named, customResourcesIn(grant.Rules)...)
	}
	return named
}

// MayCreateCRDs reports whether docs have a role that allows creating CRDs, or a binding to cluster-admin.
func MayCreateCRDs(docs []manifest.Doc) bool {
	createCRDs := index.Permission{Verb: "create", Group: kube.CRD.Group, Resource: "customresourcedefinitions"}
	return slices.ContainsFunc(docs, func(doc manifest.Doc) bool {
		return kube.Field(doc.Unstructured, "roleRef", "name") == "cluster-admin" || index.Covers(rulesIn(doc), createCRDs)
	})
}

// rulesIn returns the rules of a Role or a ClusterRole, and nil for any other object.
func rulesIn(doc manifest.Doc) []rbacv1.PolicyRule {
	if kube.ObjectKind(doc.Unstructured).Group != rbacv1.GroupName {
		return nil
	}
	return kube.As[rbacv1.Role](doc.Unstructured).Rules
}

// customResourcesIn returns the custom resources that rules name. It leaves out wildcards and subresources.
func customResourcesIn(rules []rbacv1.PolicyRule) []schema.GroupResource {
	var named []schema.GroupResource
	for _, rule := range rules {
		// "use" alone admits a pod under a policy, such as an OpenShift SCC. Nothing requests that resource.
		if slices.Equal(rule.Verbs, []string{"use"}) {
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
