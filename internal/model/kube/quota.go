package kube

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Limits reports whether a quota counts the objects of a resource, or what they ask for.
func QuotaLimits(quota *corev1.ResourceQuota, resource schema.GroupResource) bool {
	for name := range quota.Spec.Hard {
		counted := strings.TrimPrefix(string(name), "count/")
		switch {
		case counted == resource.String():
			return true
		case strings.Contains(counted, "ephemeral-storage"), strings.HasSuffix(counted, "cpu"), strings.HasSuffix(counted, "memory"):
			counted = "pods"
		case strings.HasSuffix(counted, "storage"), strings.HasSuffix(counted, "/persistentvolumeclaims"):
			counted = "persistentvolumeclaims"
		}
		if counted == resource.String() {
			return true
		}
	}
	return false
}
