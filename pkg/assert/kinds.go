package assert

import (
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/lifecycle/lifecycle/pkg/record"
)

const (
	rbacGroup      = "rbac.authorization.k8s.io"
	admissionGroup = "admissionregistration.k8s.io"

	hookAnnotation   = "helm.sh/hook"
	weightAnnotation = "helm.sh/hook-weight"
	deleteAnnotation = "helm.sh/hook-delete-policy"
	keepAnnotation   = "helm.sh/resource-policy"
)

var (
	podKind                = schema.GroupKind{Kind: "Pod"}
	accountKind            = schema.GroupKind{Kind: "ServiceAccount"}
	configMapKind          = schema.GroupKind{Kind: "ConfigMap"}
	secretKind             = schema.GroupKind{Kind: "Secret"}
	serviceKind            = schema.GroupKind{Kind: "Service"}
	namespaceKind          = schema.GroupKind{Kind: "Namespace"}
	claimKind              = schema.GroupKind{Kind: "PersistentVolumeClaim"}
	volumeKind             = schema.GroupKind{Kind: "PersistentVolume"}
	jobKind                = schema.GroupKind{Group: "batch", Kind: "Job"}
	statefulSetKind        = schema.GroupKind{Group: "apps", Kind: "StatefulSet"}
	leaseKind              = schema.GroupKind{Group: "coordination.k8s.io", Kind: "Lease"}
	storageClassKind       = schema.GroupKind{Group: "storage.k8s.io", Kind: "StorageClass"}
	crdKind                = schema.GroupKind{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}
	apiServiceKind         = schema.GroupKind{Group: "apiregistration.k8s.io", Kind: "APIService"}
	validatingKind         = schema.GroupKind{Group: admissionGroup, Kind: "ValidatingWebhookConfiguration"}
	mutatingKind           = schema.GroupKind{Group: admissionGroup, Kind: "MutatingWebhookConfiguration"}
	roleKind               = schema.GroupKind{Group: rbacGroup, Kind: "Role"}
	clusterRoleKind        = schema.GroupKind{Group: rbacGroup, Kind: "ClusterRole"}
	roleBindingKind        = schema.GroupKind{Group: rbacGroup, Kind: "RoleBinding"}
	clusterRoleBindingKind = schema.GroupKind{Group: rbacGroup, Kind: "ClusterRoleBinding"}
)

func kindOf(ref record.Ref) schema.GroupKind {
	return schema.GroupKind{Group: ref.Group, Kind: ref.Kind}
}

func refTo(kind schema.GroupKind, namespace, name string) record.Ref {
	return record.Ref{Group: kind.Group, Kind: kind.Kind, Namespace: namespace, Name: name}
}

func isBinding(ref record.Ref) bool {
	return kindOf(ref) == roleBindingKind || kindOf(ref) == clusterRoleBindingKind
}

// definitionOf returns the name of the CRD that would define an object's kind.
func (v *view) definitionOf(ref record.Ref) record.Ref {
	return refTo(crdKind, "", v.resource(ref)+"."+ref.Group)
}

func groupResource(group, resource string) schema.GroupResource {
	return schema.GroupResource{Group: group, Resource: resource}
}

// stoodIn reports whether an object's CRD is the harness's stand-in, whose scope is a guess.
func (v *view) stoodIn(ref record.Ref) bool {
	crd := v.latest(v.definitionOf(ref))
	return crd != nil && crd.Party == record.PartyHarness
}

// instances returns the recorded objects of the kind that a CRD defines.
func (v *view) instances(crd *object) []*object {
	resource, group, _ := strings.Cut(crd.Name, ".")
	return v.byKind[schema.GroupKind{Group: group, Kind: v.kinds[groupResource(group, resource)].Kind}]
}
