package gitops

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/text/suggest"
)

// Validate returns an error for a mistake that leaves an object valid YAML, but would cause its release or some of its
// settings to be skipped silently: a misspelt apiVersion or kind, or a misspelt or wrongly indented key. Any other unknown
// key is returned in ignored, since another version of Flux or Argo CD may have it.
func Validate(u *unstructured.Unstructured) (ignored []string, err error) {
	switch kube.ObjectKind(u) {
	case kube.HelmRelease:
		return helmReleaseKeys().check(u.Object, nil)
	case FluxKustomization:
		return kustomizationKeys().check(u.Object, nil)
	case kube.Application:
		return applicationKeys().check(u.Object, nil)
	case kube.ApplicationSet:
		return applicationSetKeys().check(u.Object, nil)
	}
	return nil, checkSpelling(u)
}

// toolKinds lists, for each API group whose objects can lead to releases, all kinds that could be mistaken for each other.
var toolKinds = map[string][]string{
	kube.HelmRelease.Group:  {kube.HelmRelease.Kind},
	kube.Application.Group:  {kube.Application.Kind, "ApplicationSet", "AppProject"},
	FluxKustomization.Group: {FluxKustomization.Kind},
}

// checkSpelling returns an error if an object was meant to be a HelmRelease or an Application, and is not one.
// Other projects have kinds of these names too, so the API group must resemble that of Flux or Argo CD.
func checkSpelling(u *unstructured.Unstructured) error {
	kind := kube.ObjectKind(u)
	if known := toolKinds[kind.Group]; known != nil {
		meant := suggest.Nearest(kind.Kind, known)
		if meant == "" && kind.Group != kube.Application.Group { // Argo's other projects share its group
			meant = known[0]
		}
		if meant != "" && meant != kind.Kind {
			return fmt.Errorf("%s has no kind %.80q; did you mean %q?", kind.Group, kind.Kind, meant)
		}
	}

	meant := map[string]string{
		kube.HelmRelease.Kind:    helmv2.GroupVersion.String(),
		kube.Application.Kind:    kube.Application.Group + "/v1alpha1",
		kube.ApplicationSet.Kind: kube.Application.Group + "/v1alpha1",
	}[kind.Kind]
	// Kustomize's own Kustomization has no spec.
	if kind.Kind == FluxKustomization.Kind && u.Object["spec"] != nil {
		meant = kustomizev1.GroupVersion.String()
	}
	resemblesTool := kind.Group == "" || IsToolObject(u) || suggest.Nearest(kind.Group, slices.Collect(maps.Keys(toolKinds))) != ""
	if meant != "" && resemblesTool {
		return AtKey(fmt.Errorf("unknown apiVersion %.80q; did you mean %q?", u.GetAPIVersion(), meant), "apiVersion")
	}
	return nil
}

// keyTable lists the keys of each mapping in a kind of object, by the mapping's dotted path. The root has the path "".
// The items of a list have the list's path. A mapping that is not in the table, such as a chart's values, may have any keys.
type keyTable struct {
	keys map[string][]string
	// unsupported are the dotted paths of keys that are valid, but that a run ignores.
	unsupported []string
}

var helmReleaseKeys = sync.OnceValue(func() keyTable {
	table := keyTableOf(reflect.TypeFor[helmv2.HelmRelease]())
	delete(table.keys, "status")
	table.unsupported = []string{
		"sops",
		// Only the API versions before v2 have these.
		"spec.chart.spec.valuesFile",
		"spec.postRenderers.kustomize.patchesJson6902",
		"spec.postRenderers.kustomize.patchesStrategicMerge",
	}
	return table
})

var kustomizationKeys = sync.OnceValue(func() keyTable {
	table := keyTableOf(reflect.TypeFor[kustomizev1.Kustomization]())
	delete(table.keys, "status")
	// Only the API versions before v1 have these.
	table.keys["spec"] = append(table.keys["spec"], "patchesJson6902", "patchesStrategicMerge", "validation")
	return table
})

// keyTableOf derives a table from the JSON tags of a Go type.
func keyTableOf(t reflect.Type) keyTable {
	table := keyTable{keys: map[string][]string{}}
	table.addFields(t, nil)
	return table
}

func (table keyTable) addFields(t reflect.Type, path []string) {
	for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice {
		t = t.Elem()
	}
	decodesItself := reflect.PointerTo(t).Implements(reflect.TypeFor[json.Unmarshaler]())
	if t.Kind() != reflect.Struct || decodesItself {
		return
	}
	for field := range t.Fields() {
		key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		switch {
		case key != "":
			table.keys[dotted(path)] = append(table.keys[dotted(path)], key)
			table.addFields(field.Type, append(slices.Clone(path), key))
		case field.Anonymous:
			table.addFields(field.Type, path)
		}
	}
}

func dotted(path []string) string { return strings.Join(path, ".") }

// check validates the keys of the value at a path, and of all values below it. Its results are those of Validate.
func (table keyTable) check(value any, path []string) (ignored []string, err error) {
	if table.keys[dotted(path)] == nil {
		return nil, nil
	}
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			more, err := table.check(item, path)
			if err != nil {
				return nil, err
			}
			ignored = append(ignored, more...)
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			more, err := table.checkKey(path, key, value[key])
			if err != nil {
				return nil, err
			}
			ignored = append(ignored, more...)
		}
	}
	return ignored, nil
}

// checkKey validates one key of the mapping at the path parent, and its value.
func (table keyTable) checkKey(parent []string, key string, value any) (ignored []string, err error) {
	path := append(slices.Clone(parent), key)
	known := table.keys[dotted(parent)]
	if slices.Contains(known, key) {
		return table.check(value, path)
	}
	if slices.Contains(table.unsupported, dotted(path)) {
		return []string{dotted(path)}, nil
	}
	if meant := table.pathAtOtherIndentation(parent, key); meant != "" {
		return nil, AtKey(fmt.Errorf("unknown key %.80q; did you mean %q? Check its indentation", dotted(path), meant), path...)
	}
	if meant := suggest.Nearest(key, known); meant != "" {
		return nil, AtKey(fmt.Errorf("unknown key %.80q; did you mean %q?", dotted(path), meant), path...)
	}
	return []string{dotted(path)}, nil
}

// pathAtOtherIndentation returns the dotted path at which a key would be valid if it were indented
// less, or one level more. It returns "" if there is none.
func (table keyTable) pathAtOtherIndentation(parent []string, key string) string {
	var candidates [][]string
	for depth := len(parent) - 1; depth >= 0; depth-- {
		candidates = append(candidates, parent[:depth])
	}
	for _, sibling := range table.keys[dotted(parent)] {
		candidates = append(candidates, append(slices.Clone(parent), sibling))
	}
	for _, candidate := range candidates {
		if slices.Contains(table.keys[dotted(candidate)], key) {
			return dotted(append(slices.Clone(candidate), key))
		}
	}
	return ""
}
