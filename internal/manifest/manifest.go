// Package manifest reads Kubernetes objects from YAML, plain files and
// kustomizations, and remembers where each was written.
package manifest

import (
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/lifecycle/lifecycle/pkg/record"
)

// Set is rendered objects with the text of the files that they came from.
type Set struct {
	Docs  []Doc
	Files map[string]string
}

// Doc is one rendered object.
type Doc struct {
	*unstructured.Unstructured
	Source   record.Source
	Hook     *record.Hook
	FromCRDs bool
	// text is the YAML document that held it.
	text string
}

// Kinds that several packages treat specially.
var (
	CRD       = schema.GroupKind{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}
	Claim     = schema.GroupKind{Kind: "PersistentVolumeClaim"}
	Job       = schema.GroupKind{Group: "batch", Kind: "Job"}
	Namespace = schema.GroupKind{Kind: "Namespace"}
	Pod       = schema.GroupKind{Kind: "Pod"}
	Secret    = schema.GroupKind{Kind: "Secret"}
	Volume    = schema.GroupKind{Kind: "PersistentVolume"}
)

// KindOf returns an object's group and kind.
func KindOf(u *unstructured.Unstructured) schema.GroupKind { return u.GroupVersionKind().GroupKind() }

// RefOf names an object; one that has only generateName, by that prefix.
func RefOf(u *unstructured.Unstructured) record.Ref {
	kind := KindOf(u)
	ref := record.Ref{Group: kind.Group, Kind: kind.Kind, Namespace: u.GetNamespace(), Name: u.GetName()}
	if ref.Name == "" {
		ref.Name = u.GetGenerateName()
	}
	return ref
}

// String returns the string at a path in an object, or "".
func String(u *unstructured.Unstructured, path ...string) string {
	s, _, _ := unstructured.NestedString(u.Object, path...)
	return s
}

// As converts an object to its Go type. What does not fit stays zero, since
// refusing an invalid object is the API server's job.
func As[T any](u *unstructured.Unstructured) *T {
	var typed T
	_ = runtime.DefaultUnstructuredConverter.FromUnstructured(u.Object, &typed)
	return &typed
}

// HookOf returns an object's Helm hook annotations, or nil if it is no hook.
func HookOf(u *unstructured.Unstructured) *record.Hook {
	annotation := func(name string) string { return String(u, "metadata", "annotations", name) }
	list := func(name string) []string {
		return strings.Fields(strings.ReplaceAll(strings.ToLower(annotation(name)), ",", " "))
	}
	events := list("helm.sh/hook")
	if len(events) == 0 {
		return nil
	}
	for i, event := range events {
		if event == "test-success" { // Helm 2's name, which Helm still reads
			events[i] = "test"
		}
	}
	weight, _ := strconv.Atoi(annotation("helm.sh/hook-weight")) // as in Helm, nonsense is 0
	return &record.Hook{Events: events, Weight: weight, DeletePolicies: list("helm.sh/hook-delete-policy")}
}

// Awaited reports whether an object is a hook that Helm waits for.
func Awaited(u *unstructured.Unstructured) bool {
	kind := KindOf(u)
	return (kind == Job || kind == Pod) && HookOf(u) != nil
}

// PodPath returns where a built-in workload keeps its pod's metadata and spec.
func PodPath(u *unstructured.Unstructured) (path []string, ok bool) {
	switch KindOf(u).String() {
	case "Pod":
		return nil, true
	case "Job.batch", "Deployment.apps", "StatefulSet.apps", "DaemonSet.apps", "ReplicaSet.apps", "ReplicationController":
		return []string{"spec", "template"}, true
	case "CronJob.batch":
		return []string{"spec", "jobTemplate", "spec", "template"}, true
	}
	return nil, false
}

// PodTemplate returns a built-in workload's pod, or nil.
func PodTemplate(u *unstructured.Unstructured) *corev1.PodTemplateSpec {
	path, ok := PodPath(u)
	if !ok {
		return nil
	}
	fields, _, _ := unstructured.NestedMap(u.Object, path...)
	return As[corev1.PodTemplateSpec](&unstructured.Unstructured{Object: fields})
}
