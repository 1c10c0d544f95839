package kube

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/lifecycle/lifecycle/pkg/record"
)

// The reasons of the Events that say why a PVC is not bound yet.
const (
	ReasonProvisioningFailed   = "ProvisioningFailed"
	ReasonWaitForFirstConsumer = "WaitForFirstConsumer"
	ReasonExternalProvisioning = "ExternalProvisioning"
)

// MountsPVC reports whether a pod in a namespace mounts a PVC.
func MountsPVC(namespace string, spec *corev1.PodSpec, pvc record.Ref) bool {
	return slices.ContainsFunc(PodDependencies(namespace, spec), func(dependency Dependency) bool { return dependency.Ref == pvc })
}
