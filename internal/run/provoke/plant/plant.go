// Package plant makes up valid objects of any kind that do nothing. They serve as bystanders, and as the objects that a hook
// looked for and did not find.
package plant

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"strconv"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/plan/sample"
	"github.com/lifecycle/lifecycle/internal/plan/standin"
)

//go:embed skeletons.yaml
var skeletonsText []byte

// skeletons returns a minimal object of each built-in kind, by "group/version/Kind". NAME in it stands for its name.
var skeletons = sync.OnceValue(func() (all map[string]json.RawMessage) {
	if err := yaml.Unmarshal(skeletonsText, &all); err != nil {
		panic(err)
	}
	return all
})

// Known reports whether New can make an object of a kind without its CRD.
func Known(kind schema.GroupVersionKind) bool {
	return skeletons()[kind.GroupVersion().String()+"/"+kind.Kind] != nil || kind.GroupKind() == kube.CRD
}

// KnownKind is like Known, for a kind in any version.
func KnownKind(kind schema.GroupKind) bool {
	return Known(kind.WithVersion("v1")) || Known(kind.WithVersion("v2"))
}

// New returns an object of a built-in kind or, given its CRD, of a custom one. It returns nil if it cannot.
func New(kind schema.GroupVersionKind, name string, crd *standin.CRD) *unstructured.Unstructured {
	u := &unstructured.Unstructured{}
	switch {
	case crd != nil:
		u = sample.Request{CRD: crd, Version: kind.Version, Name: name}.Smallest()
	case kind.GroupKind() == kube.CRD:
		resource := schema.ParseGroupResource(name)
		if !kube.IsCustomGroup(resource.Group) { // a CRD's name must be "plural.group"
			resource.Group = strings.TrimPrefix(resource.Group+".lifecycle.test", ".")
		}
		raw, _ := json.Marshal(standin.ForResource(resource)) // a CRD can always be encoded
		u.Object = *kube.Decode[map[string]any](raw)
		name = resource.String()
	case Known(kind):
		raw := bytes.ReplaceAll(skeletons()[kind.GroupVersion().String()+"/"+kind.Kind], []byte("NAME"), []byte(name))
		u.Object = *kube.Decode[map[string]any](raw)
	default:
		return nil
	}
	u.SetGroupVersionKind(kind)
	u.SetName(name)
	return u
}

// Set gives a field a value. Any number in the path stands for the first item of a list.
func Set(u *unstructured.Unstructured, path []string, value string) {
	if fields, ok := set(u.Object, path, value).(map[string]any); ok {
		u.Object = fields
	}
}

func set(into any, path []string, value string) any {
	if len(path) == 0 {
		return value
	}
	if _, err := strconv.Atoi(path[0]); err == nil {
		items, _ := into.([]any)
		if len(items) == 0 {
			items = []any{nil}
		}
		items[0] = set(items[0], path[1:], value)
		return items
	}
	fields, ok := into.(map[string]any)
	if !ok {
		fields = map[string]any{}
	}
	fields[path[0]] = set(fields[path[0]], path[1:], value)
	return fields
}
