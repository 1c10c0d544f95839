package kube

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/lifecycle/lifecycle/pkg/record"
)

// PodPath returns where a built-in workload keeps its pod's metadata and spec.
func PodPath(kind schema.GroupKind) (path []string, ok bool) {
	switch kind.String() {
	case "Pod":
		return nil, true
	case "Job.batch", "Deployment.apps", "StatefulSet.apps", "DaemonSet.apps", "ReplicaSet.apps", "ReplicationController":
		return []string{"spec", "template"}, true
	case "CronJob.batch":
		return []string{"spec", "jobTemplate", "spec", "template"}, true
	}
	return nil, false
}

// IsWorkload reports whether an object is a pod, or of a built-in kind that makes pods.
func IsWorkload(ref record.Ref) bool {
	_, ok := PodPath(KindOf(ref))
	return ok
}

// PodTemplate returns a built-in workload's pod, or nil.
func PodTemplate(u *unstructured.Unstructured) *corev1.PodTemplateSpec {
	path, ok := PodPath(ObjectKind(u))
	if !ok {
		return nil
	}
	fields, _, _ := unstructured.NestedMap(u.Object, path...)
	return As[corev1.PodTemplateSpec](&unstructured.Unstructured{Object: fields})
}

// PodSpec is PodTemplate's spec for a recorded state or body.
func PodSpec(ref record.Ref, raw json.RawMessage) *corev1.PodSpec {
	if pod := PodOf(ref, raw); pod != nil {
		return &pod.Spec
	}
	return nil
}

// PodOf is PodTemplate for a recorded state or body.
func PodOf(ref record.Ref, raw json.RawMessage) *corev1.PodTemplateSpec {
	path, ok := PodPath(KindOf(ref))
	if !ok {
		return nil
	}
	for _, key := range path {
		raw = (*Decode[map[string]json.RawMessage](raw))[key]
	}
	return Decode[corev1.PodTemplateSpec](raw)
}

// AccountOf returns the ServiceAccount that a pod in a namespace runs as.
func ServiceAccountOf(namespace string, spec *corev1.PodSpec) record.Ref {
	return RefTo(ServiceAccount, namespace, cmp.Or(spec.ServiceAccountName, spec.DeprecatedServiceAccount, DefaultServiceAccount))
}

// Script returns all the commands and arguments of a pod, each on a new line.
func CommandText(spec *corev1.PodSpec) string {
	var words []string
	for _, c := range slices.Concat(spec.InitContainers, spec.Containers) {
		words = slices.Concat(words, c.Command, c.Args)
	}
	return strings.Join(words, "\n")
}

// IsSidecar reports whether a container is a native sidecar, which is killed
// when the pod's work is done and whose exit code means nothing.
func IsNativeSidecar(spec *corev1.PodSpec, name string) bool {
	return slices.ContainsFunc(spec.InitContainers, func(c corev1.Container) bool {
		return c.Name == name && c.RestartPolicy != nil && *c.RestartPolicy == corev1.ContainerRestartPolicyAlways
	})
}

// Ready reports whether a pod has the Ready condition.
func PodReady(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

// JobCondition returns the first of a Job's true conditions that is of one of the types, or nil.
func JobCondition(job *batchv1.Job, types ...batchv1.JobConditionType) *batchv1.JobCondition {
	for i, c := range job.Status.Conditions {
		if slices.Contains(types, c.Type) && c.Status == corev1.ConditionTrue {
			return &job.Status.Conditions[i]
		}
	}
	return nil
}
