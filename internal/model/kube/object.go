package kube

import (
	"cmp"
	"encoding/json"
	"regexp"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/lifecycle/lifecycle/pkg/record"
)

// ObjectKind returns an object's group and kind.
func ObjectKind(u *unstructured.Unstructured) schema.GroupKind {
	return u.GroupVersionKind().GroupKind()
}

// RefOf names an object; one that has only generateName, by that prefix.
func RefOf(u *unstructured.Unstructured) record.Ref {
	return RefTo(ObjectKind(u), u.GetNamespace(), cmp.Or(u.GetName(), u.GetGenerateName()))
}

// Field returns the string at a path in an object, or "".
func Field(u *unstructured.Unstructured, path ...string) string {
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

// Decode is As for a recorded state or body. One that is missing or malformed
// gives zero values, in which no check sees a fault.
func Decode[T any](raw json.RawMessage) *T {
	var typed T
	_ = json.Unmarshal(raw, &typed)
	return &typed
}

// Metadata decodes only the metadata of a recorded state or body.
func Metadata(raw json.RawMessage) metav1.ObjectMeta {
	return Decode[metav1.PartialObjectMetadata](raw).ObjectMeta
}

// NamePart matches what stands between the hyphens and dots of an object's name.
var NamePart = regexp.MustCompile(`[A-Za-z0-9]+`)
