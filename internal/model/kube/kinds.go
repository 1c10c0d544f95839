// Package kube holds facts about Kubernetes, Helm and Argo CD that the recorder and the checks must agree on.
// It works on data alone, and imports no client.
package kube

import (
	"cmp"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/lifecycle/lifecycle/pkg/record"
)

// AdmissionGroup is the API group of webhook configurations and admission policies.
const AdmissionGroup = "admissionregistration.k8s.io"

// The kinds that the code refers to by name.
var (
	Pod                = schema.GroupKind{Kind: "Pod"}
	ServiceAccount     = schema.GroupKind{Kind: "ServiceAccount"}
	ConfigMap          = schema.GroupKind{Kind: "ConfigMap"}
	Secret             = schema.GroupKind{Kind: "Secret"}
	Service            = schema.GroupKind{Kind: "Service"}
	Namespace          = schema.GroupKind{Kind: "Namespace"}
	PVC                = schema.GroupKind{Kind: "PersistentVolumeClaim"}
	PV                 = schema.GroupKind{Kind: "PersistentVolume"}
	ResourceQuota      = schema.GroupKind{Kind: "ResourceQuota"}
	Node               = schema.GroupKind{Kind: "Node"}
	DaemonSet          = schema.GroupKind{Group: "apps", Kind: "DaemonSet"}
	NetworkPolicy      = schema.GroupKind{Group: "networking.k8s.io", Kind: "NetworkPolicy"}
	Job                = schema.GroupKind{Group: "batch", Kind: "Job"}
	CronJob            = schema.GroupKind{Group: "batch", Kind: "CronJob"}
	StatefulSet        = schema.GroupKind{Group: "apps", Kind: "StatefulSet"}
	Lease              = schema.GroupKind{Group: "coordination.k8s.io", Kind: "Lease"}
	StorageClass       = schema.GroupKind{Group: "storage.k8s.io", Kind: "StorageClass"}
	CSIDriver          = schema.GroupKind{Group: "storage.k8s.io", Kind: "CSIDriver"}
	CRD                = schema.GroupKind{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}
	APIService         = schema.GroupKind{Group: "apiregistration.k8s.io", Kind: "APIService"}
	ValidatingWebhooks = schema.GroupKind{Group: AdmissionGroup, Kind: "ValidatingWebhookConfiguration"}
	MutatingWebhooks   = schema.GroupKind{Group: AdmissionGroup, Kind: "MutatingWebhookConfiguration"}
	Role               = schema.GroupKind{Group: rbacv1.GroupName, Kind: "Role"}
	ClusterRole        = schema.GroupKind{Group: rbacv1.GroupName, Kind: "ClusterRole"}
	RoleBinding        = schema.GroupKind{Group: rbacv1.GroupName, Kind: "RoleBinding"}
	ClusterRoleBinding = schema.GroupKind{Group: rbacv1.GroupName, Kind: "ClusterRoleBinding"}
)

// KindOf returns the group and kind of a reference.
func KindOf(ref record.Ref) schema.GroupKind {
	return schema.GroupKind{Group: ref.Group, Kind: ref.Kind}
}

// RefTo returns a reference to an object of a kind. The namespace is empty for a cluster-scoped kind.
func RefTo(kind schema.GroupKind, namespace, name string) record.Ref {
	return record.Ref{Group: kind.Group, Kind: kind.Kind, Namespace: namespace, Name: name}
}

// CompareRefs orders references by kind, name, namespace and API group.
func CompareRefs(a, b record.Ref) int {
	return cmp.Or(
		cmp.Compare(a.Kind, b.Kind),
		cmp.Compare(a.Name, b.Name),
		cmp.Compare(a.Namespace, b.Namespace),
		cmp.Compare(a.Group, b.Group),
	)
}

// The names of the ServiceAccount and the ConfigMap that the control plane creates in every namespace.
const (
	DefaultServiceAccount = "default"
	RootCA                = "kube-root-ca.crt"
)

// InEveryNamespace reports whether an object is the default ServiceAccount or the root CA's ConfigMap.
func InEveryNamespace(ref record.Ref) bool {
	return KindOf(ref) == ServiceAccount && ref.Name == DefaultServiceAccount || KindOf(ref) == ConfigMap && ref.Name == RootCA
}

// The kinds with which Flux and Argo CD declare a release.
var (
	HelmRelease = schema.GroupKind{Group: "helm.toolkit.fluxcd.io", Kind: "HelmRelease"}
	Application = schema.GroupKind{Group: "argoproj.io", Kind: "Application"}
)
