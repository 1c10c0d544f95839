package kube

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/lifecycle/lifecycle/pkg/record"
)

// The reasons of the Events that say why a claim is not yet bound.
const (
	ReasonProvisioningFailed   = "ProvisioningFailed"
	ReasonWaitForFirstConsumer = "WaitForFirstConsumer"
	ReasonExternalProvisioning = "ExternalProvisioning"
)

// NoPodMounts says why a claim with the Event ClaimAwaitsPod stays Pending.
const NoPodMounts = "no pod mounts it, and its class binds a claim only for a pod"

// Mounts reports whether a pod in a namespace mounts a claim.
func MountsPVC(namespace string, spec *corev1.PodSpec, claim record.Ref) bool {
	return slices.ContainsFunc(PodDependencies(namespace, spec), func(n Dependency) bool { return n.Ref == claim })
}
