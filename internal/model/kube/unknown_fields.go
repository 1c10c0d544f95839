package kube

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
)

// UnknownField is a field that its object's kind does not have.
type UnknownField struct {
	// Parent is the path of the mapping that has the field, such as "spec.containers[0]". It is empty at the top.
	Parent string
	Name   string
	// Home is the path of a mapping, one level further in or any number out, that does have a field of this name, or "".
	Home string
	// Siblings are the names of the fields that Parent may have.
	Siblings []string
}

// Path returns the field's whole path.
func (f UnknownField) Path() string { return joinPath(f.Parent, f.Name) }

func joinPath(parent, name string) string { return strings.TrimPrefix(parent+"."+name, ".") }

// builtInTypes returns the Go types of the built-in kinds that charts install.
var builtInTypes = sync.OnceValue(func() map[schema.GroupVersionKind]reflect.Type {
	scheme := runtime.NewScheme()
	groups := runtime.NewSchemeBuilder(
		admissionv1.AddToScheme, appsv1.AddToScheme, autoscalingv1.AddToScheme, autoscalingv2.AddToScheme, batchv1.AddToScheme,
		corev1.AddToScheme, networkingv1.AddToScheme, policyv1.AddToScheme, rbacv1.AddToScheme, schedulingv1.AddToScheme,
		storagev1.AddToScheme,
	)
	utilruntime.Must(groups.AddToScheme(scheme))
	return scheme.AllKnownTypes()
})

// UnknownFields returns the fields of a built-in object that its kind lacks. It leaves out those with an empty value, with
// which nothing is lost.
func UnknownFields(object json.RawMessage) []UnknownField {
	goType := builtInTypes()[Decode[metav1.TypeMeta](object).GroupVersionKind()]
	if goType == nil {
		return nil
	}
	return unknownFieldsIn(*Decode[any](object), goType, "", nil)
}

// mapping is a place in an object, with the types of the fields that it may have.
type mapping struct {
	path   string
	fields map[string]reflect.Type
}

func unknownFieldsIn(value any, goType reflect.Type, path string, outer []mapping) []UnknownField {
	var unknown []UnknownField
	switch value := value.(type) {
	case []any:
		for i, item := range value {
			unknown = append(unknown, unknownFieldsIn(item, goType, fmt.Sprintf("%s[%d]", path, i), outer)...)
		}
	case map[string]any:
		here := mapping{path: path, fields: jsonFields(goType)}
		if len(here.fields) == 0 {
			return nil // any key is allowed
		}
		for _, name := range slices.Sorted(maps.Keys(value)) {
			if fieldType, known := here.fields[name]; known {
				unknown = append(unknown, unknownFieldsIn(value[name], fieldType, joinPath(path, name), append(outer, here))...)
			} else if !isEmptyValue(value[name]) {
				field := UnknownField{Parent: path, Name: name, Siblings: slices.Sorted(maps.Keys(here.fields))}
				field.Home = homeOf(name, value, here, outer)
				unknown = append(unknown, field)
			}
		}
	}
	return unknown
}

// homeOf returns the path of a mapping in which a wrongly indented field would be known, or "". Of the mappings further in,
// it takes only those that the object has.
func homeOf(name string, object map[string]any, here mapping, outer []mapping) string {
	for _, sibling := range slices.Sorted(maps.Keys(object)) {
		if inner := here.fields[sibling]; inner != nil && jsonFields(inner)[name] != nil {
			return joinPath(here.path, sibling)
		}
	}
	for _, enclosing := range slices.Backward(outer) {
		if enclosing.fields[name] != nil {
			return enclosing.path
		}
	}
	return ""
}

// jsonFields returns the types of a struct's fields, by their names in JSON. It looks through pointers and slices.
func jsonFields(goType reflect.Type) map[string]reflect.Type {
	for goType.Kind() == reflect.Pointer || goType.Kind() == reflect.Slice {
		goType = goType.Elem()
	}
	if goType.Kind() != reflect.Struct || reflect.PointerTo(goType).Implements(reflect.TypeFor[json.Unmarshaler]()) {
		return nil
	}
	fields := map[string]reflect.Type{}
	for field := range goType.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if name == "" {
			maps.Copy(fields, jsonFields(field.Type))
		} else {
			fields[name] = field.Type
		}
	}
	return fields
}

// isEmptyValue reports whether a value from JSON is null, "", an empty list, or a mapping with only such values.
func isEmptyValue(value any) bool {
	switch value := value.(type) {
	case []any:
		return len(value) == 0
	case map[string]any:
		return !slices.ContainsFunc(slices.Collect(maps.Values(value)), func(item any) bool { return !isEmptyValue(item) })
	}
	return value == nil || value == ""
}

// PrunedFields returns the fields of a custom resource that were sent to the API server and not stored. It leaves out the
// metadata, the status, and the false and zero values that a mutating webhook may omit.
func PrunedFields(sent, stored json.RawMessage) []UnknownField {
	before, after := *Decode[map[string]any](sent), *Decode[map[string]any](stored)
	if before["apiVersion"] != after["apiVersion"] {
		return nil
	}
	delete(before, "metadata")
	delete(before, "status")
	return prunedFieldsIn(before, after, "")
}

func prunedFieldsIn(sent, stored any, path string) []UnknownField {
	var pruned []UnknownField
	switch sent := sent.(type) {
	case []any:
		items, _ := stored.([]any)
		if len(items) != len(sent) {
			return nil
		}
		for i := range sent {
			pruned = append(pruned, prunedFieldsIn(sent[i], items[i], fmt.Sprintf("%s[%d]", path, i))...)
		}
	case map[string]any:
		fields, _ := stored.(map[string]any)
		for _, name := range slices.Sorted(maps.Keys(sent)) {
			if kept, isKept := fields[name]; isKept {
				pruned = append(pruned, prunedFieldsIn(sent[name], kept, joinPath(path, name))...)
			} else if !isEmptyValue(sent[name]) && !reflect.ValueOf(sent[name]).IsZero() {
				pruned = append(pruned, UnknownField{Parent: path, Name: name})
			}
		}
	}
	return pruned
}
