package kube

import (
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// PVCProtectionFinalizer keeps a PVC from being removed for as long as a pod mounts it.
const PVCProtectionFinalizer = "kubernetes.io/pvc-protection"

// controlPlaneFinalizers are listed by their full names, because add-ons also put theirs under kubernetes.io.
var controlPlaneFinalizers = []string{
	metav1.FinalizerDeleteDependents,
	metav1.FinalizerOrphanDependents,
	batchv1.JobTrackingFinalizer,
	PVCProtectionFinalizer,
	"customresourcecleanup.apiextensions.k8s.io",
	"kubernetes.io/pv-protection",
	"kubernetes.io/pv-controller",
	"kubernetes.io/vac-protection",
	"service.kubernetes.io/load-balancer-cleanup",
	"networking.k8s.io/service-cidr-finalizer",
	"resource.kubernetes.io/delete-protection",
}

// IsControlPlaneFinalizer reports whether Kubernetes itself removes a finalizer.
func IsControlPlaneFinalizer(name string) bool { return slices.Contains(controlPlaneFinalizers, name) }
