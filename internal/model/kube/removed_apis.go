package kube

import (
	"slices"
)

// RemovedAPI is an API version in which Kubernetes no longer serves some kinds.
type RemovedAPI struct {
	Version string
	Kinds   []string
	// RemovedIn is the first release of Kubernetes without it.
	RemovedIn string
	// Successor is the version to use instead. It is empty if the kinds themselves are gone.
	Successor string
	// Changes says what else an object needs in the successor. It is empty if the new apiVersion is enough.
	Changes string
}

const needsSelector = "it needs a spec.selector that matches its pods"

// RemovedAPIs follows Kubernetes' guide to migrating from deprecated APIs.
var RemovedAPIs = []RemovedAPI{
	{"extensions/v1beta1", []string{"Deployment", "DaemonSet", "ReplicaSet"}, "1.16", "apps/v1", needsSelector},
	{"apps/v1beta1", []string{"Deployment", "StatefulSet"}, "1.16", "apps/v1", needsSelector},
	{"apps/v1beta2", []string{"Deployment", "StatefulSet", "DaemonSet", "ReplicaSet"}, "1.16", "apps/v1", ""},
	{"extensions/v1beta1", []string{"NetworkPolicy"}, "1.16", "networking.k8s.io/v1", ""},
	{"extensions/v1beta1", []string{"PodSecurityPolicy"}, "1.16", "", ""},
	{"batch/v2alpha1", []string{"CronJob"}, "1.21", "batch/v1", ""},
	{"extensions/v1beta1", []string{"Ingress"}, "1.22", "networking.k8s.io/v1", ingressChanges},
	{"networking.k8s.io/v1beta1", []string{"Ingress"}, "1.22", "networking.k8s.io/v1", ingressChanges},
	{"networking.k8s.io/v1beta1", []string{"IngressClass"}, "1.22", "networking.k8s.io/v1", ""},
	{
		"admissionregistration.k8s.io/v1beta1", []string{MutatingWebhooks.Kind, ValidatingWebhooks.Kind}, "1.22",
		"admissionregistration.k8s.io/v1", "each webhook needs sideEffects and admissionReviewVersions",
	},
	{"apiextensions.k8s.io/v1beta1", []string{CRD.Kind}, "1.22", "apiextensions.k8s.io/v1", "each version needs a schema"},
	{"apiregistration.k8s.io/v1beta1", []string{"APIService"}, "1.22", "apiregistration.k8s.io/v1", ""},
	{"certificates.k8s.io/v1beta1", []string{"CertificateSigningRequest"}, "1.22", "certificates.k8s.io/v1", "it needs signerName"},
	{"coordination.k8s.io/v1beta1", []string{"Lease"}, "1.22", "coordination.k8s.io/v1", ""},
	{"rbac.authorization.k8s.io/v1beta1", rbacKinds, "1.22", "rbac.authorization.k8s.io/v1", ""},
	{"rbac.authorization.k8s.io/v1alpha1", rbacKinds, "1.23", "rbac.authorization.k8s.io/v1", ""},
	{"scheduling.k8s.io/v1beta1", []string{"PriorityClass"}, "1.22", "scheduling.k8s.io/v1", ""},
	{"storage.k8s.io/v1beta1", storageKinds, "1.22", "storage.k8s.io/v1", ""},
	{"batch/v1beta1", []string{"CronJob"}, "1.25", "batch/v1", ""},
	{"discovery.k8s.io/v1beta1", []string{"EndpointSlice"}, "1.25", "discovery.k8s.io/v1", "nodeName and zone replace topology"},
	{"autoscaling/v2beta1", []string{"HorizontalPodAutoscaler"}, "1.25", "autoscaling/v2", "each metric has its goal under target"},
	{"policy/v1beta1", []string{"PodDisruptionBudget"}, "1.25", "policy/v1", ""},
	{"policy/v1beta1", []string{"PodSecurityPolicy"}, "1.25", "", ""},
	{"node.k8s.io/v1beta1", []string{"RuntimeClass"}, "1.25", "node.k8s.io/v1", ""},
	{"autoscaling/v2beta2", []string{"HorizontalPodAutoscaler"}, "1.26", "autoscaling/v2", ""},
	{"flowcontrol.apiserver.k8s.io/v1beta1", flowControlKinds, "1.26", "flowcontrol.apiserver.k8s.io/v1", flowControlChanges},
	{"storage.k8s.io/v1beta1", []string{"CSIStorageCapacity"}, "1.27", "storage.k8s.io/v1", ""},
	{"flowcontrol.apiserver.k8s.io/v1beta2", flowControlKinds, "1.29", "flowcontrol.apiserver.k8s.io/v1", flowControlChanges},
	{"flowcontrol.apiserver.k8s.io/v1beta3", flowControlKinds, "1.32", "flowcontrol.apiserver.k8s.io/v1", ""},
}

const (
	ingressChanges     = "each path needs a pathType, and each backend has service.name and service.port"
	flowControlChanges = "assuredConcurrencyShares is named nominalConcurrencyShares"
)

var (
	rbacKinds        = []string{"Role", "ClusterRole", "RoleBinding", "ClusterRoleBinding"}
	storageKinds     = []string{"CSIDriver", "CSINode", "StorageClass", "VolumeAttachment"}
	flowControlKinds = []string{"FlowSchema", "PriorityLevelConfiguration"}
)

// FindRemovedAPI returns the row of RemovedAPIs for a kind in an API version, or nil.
func FindRemovedAPI(version, kind string) *RemovedAPI {
	for i, api := range RemovedAPIs {
		if api.Version == version && slices.Contains(api.Kinds, kind) {
			return &RemovedAPIs[i]
		}
	}
	return nil
}
