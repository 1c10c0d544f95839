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

// RefOf returns a reference to an object. An object that has only a generateName is named by that prefix.
func RefOf(u *unstructured.Unstructured) record.Ref {
	return RefTo(ObjectKind(u), u.GetNamespace(), cmp.Or(u.GetName(), u.GetGenerateName()))
}

// Field returns the string at a path in an object. It returns "" if the field is missing or is not a string.
func Field(u *unstructured.Unstructured, path ...string) string {
	s, _, _ := unstructured.NestedString(u.Object, path...)
	return s
}

// As converts an object to its Go type. Fields that do not fit the type stay zero,
// since it is the API server's job to refuse an invalid object.
func As[T any](u *unstructured.Unstructured) *T {
	var typed T
	_ = runtime.DefaultUnstructuredConverter.FromUnstructured(u.Object, &typed)
	return &typed
}

// Decode converts a recorded object or manifest from JSON to its Go type.
// If the JSON is missing or malformed the fields stay zero, and no check finds a fault in zero values.
func Decode[T any](raw json.RawMessage) *T {
	var typed T
	_ = json.Unmarshal(raw, &typed)
	return &typed
}

// Metadata decodes only the metadata of a recorded object or manifest.
func Metadata(raw json.RawMessage) metav1.ObjectMeta {
	return Decode[metav1.PartialObjectMetadata](raw).ObjectMeta
}

// NamePart matches one alphanumeric segment of an object's name, such as "web" or "0" in "web-0".
var NamePart = regexp.MustCompile(`[A-Za-z0-9]+`)
