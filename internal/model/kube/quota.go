package kube

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// QuotaLimits reports whether a ResourceQuota applies to a resource, by limiting either the number of its objects or the
// CPU, memory or storage that they request.
func QuotaLimits(quota *corev1.ResourceQuota, resource schema.GroupResource) bool {
	for key := range quota.Spec.Hard {
		name := strings.TrimPrefix(string(key), "count/")
		if name == resource.String() || resourceThatRequests(name) == resource.String() {
			return true
		}
	}
	return false
}

// resourceThatRequests returns the resource whose objects use up a quota such as "limits.memory", or "".
func resourceThatRequests(name string) string {
	switch {
	case strings.Contains(name, "ephemeral-storage"), strings.HasSuffix(name, "cpu"), strings.HasSuffix(name, "memory"):
		return "pods"
	case strings.HasSuffix(name, "storage"), strings.HasSuffix(name, "/persistentvolumeclaims"):
		return "persistentvolumeclaims"
	}
	return ""
}
