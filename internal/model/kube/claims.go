package kube

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/lifecycle/lifecycle/pkg/record"
)

// The reasons of the Events that say why a claim is not yet bound.
const (
	ClaimRefused           = "ProvisioningFailed"
	ClaimAwaitsPod         = "WaitForFirstConsumer"
	ClaimAwaitsProvisioner = "ExternalProvisioning"
)

// NoPodMounts says why a claim with the Event ClaimAwaitsPod stays Pending.
const NoPodMounts = "no pod mounts it, and its class binds a claim only for a pod"

// Mounts reports whether a pod in a namespace mounts a claim.
func Mounts(namespace string, spec *corev1.PodSpec, claim record.Ref) bool {
	return slices.ContainsFunc(Needs(namespace, spec), func(n Need) bool { return n.Ref == claim })
}
