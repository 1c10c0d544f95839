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

// PodPath returns the field path of the pod template in a built-in workload, such as spec.template. For a Pod the path is
// empty. For a kind that is neither, ok is false.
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

// IsWorkload reports whether an object is a pod, or of a built-in kind that creates pods.
func IsWorkload(ref record.Ref) bool {
	_, ok := PodPath(KindOf(ref))
	return ok
}

// PodTemplate takes an unstructured object and returns its pod template: the metadata and spec of a built-in workload's
// pods, or a Pod's own metadata and spec. It returns nil for other kinds. PodOf does the same for JSON.
func PodTemplate(u *unstructured.Unstructured) *corev1.PodTemplateSpec {
	path, ok := PodPath(ObjectKind(u))
	if !ok {
		return nil
	}
	fields, _, _ := unstructured.NestedMap(u.Object, path...)
	return As[corev1.PodTemplateSpec](&unstructured.Unstructured{Object: fields})
}

// PodSpec takes an object as JSON and returns the spec of the pod template that PodOf finds in it. It returns nil if the
// kind in ref is neither a Pod nor a built-in workload.
func PodSpec(ref record.Ref, raw json.RawMessage) *corev1.PodSpec {
	if pod := PodOf(ref, raw); pod != nil {
		return &pod.Spec
	}
	return nil
}

// PodOf takes an object as JSON and returns its pod template, not a Pod. For a Pod, the template holds the Pod's own
// metadata and spec. It returns nil if the kind in ref is neither a Pod nor a built-in workload.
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

// ServiceAccountOf returns the ServiceAccount that a pod in a namespace runs as.
func ServiceAccountOf(namespace string, spec *corev1.PodSpec) record.Ref {
	return RefTo(ServiceAccount, namespace, cmp.Or(spec.ServiceAccountName, spec.DeprecatedServiceAccount, DefaultServiceAccount))
}

// CommandText joins the "command" and "args" lists of all of a pod's containers, init containers first, with a newline
// between every two list items.
func CommandText(spec *corev1.PodSpec) string {
	var words []string
	for _, c := range slices.Concat(spec.InitContainers, spec.Containers) {
		words = slices.Concat(words, c.Command, c.Args)
	}
	return strings.Join(words, "\n")
}

// UsesKubectl reports whether a container's command line or the name of its image says "kubectl".
func UsesKubectl(c corev1.Container) bool {
	return strings.Contains(strings.Join(slices.Concat([]string{c.Image}, c.Command, c.Args), " "), "kubectl")
}

// IsNativeSidecar reports whether the named container is an init container with restartPolicy Always. The kubelet kills such
// a container once the main containers have exited, so a non-zero exit code from it is not a failure.
func IsNativeSidecar(spec *corev1.PodSpec, name string) bool {
	return slices.ContainsFunc(spec.InitContainers, func(c corev1.Container) bool {
		return c.Name == name && c.RestartPolicy != nil && *c.RestartPolicy == corev1.ContainerRestartPolicyAlways
	})
}

// PodReady reports whether a pod's Ready condition is true.
func PodReady(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

// JobCondition returns a Job's first condition that is true and has one of the types, or nil.
func JobCondition(job *batchv1.Job, types ...batchv1.JobConditionType) *batchv1.JobCondition {
	for i, c := range job.Status.Conditions {
		if slices.Contains(types, c.Type) && c.Status == corev1.ConditionTrue {
			return &job.Status.Conditions[i]
		}
	}
	return nil
}
