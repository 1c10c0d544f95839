package manifest

import (
	"fmt"
	"maps"
	"path/filepath"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/lifecycle/lifecycle/internal/sys/userfile"
)

// WithEdits returns a copy of a set that a tool has built, as it would be with some of its files edited. The set's file names
// are relative to dir. It is an error if an edit touches a field that the tool has changed too, as a patch or a variable does.
func (s *Set) WithEdits(dir string, overlay userfile.Overlay) (*Set, error) {
	edited := &Set{Docs: slices.Clone(s.Docs), Files: maps.Clone(s.Files)}
	for _, name := range slices.Sorted(maps.Keys(s.Files)) {
		if text, ok := overlay.Lookup(filepath.Join(dir, name)); ok {
			if err := edited.replaceFile(name, text); err != nil {
				return nil, err
			}
			edited.Locate()
		}
	}
	return edited, nil
}

func (s *Set) replaceFile(name, text string) error {
	before, err := Parse(name, s.Files[name])
	if err != nil {
		return err
	}
	after, err := Parse(name, text)
	if err != nil {
		return err
	}
	s.Files[name] = text
	for i, built := range s.Docs {
		if built.Source.File != name {
			continue
		}
		was, is := slices.IndexFunc(before, built.hasNameOf), slices.IndexFunc(after, built.hasNameOf)
		built.Unstructured = built.DeepCopy()
		if was < 0 || is < 0 || !carryOver(built.Object, before[was].Object, after[is].Object) {
			return fmt.Errorf("%s: kustomize or a variable changes what the edit of %s/%s does", name, built.GetKind(), built.GetName())
		}
		s.Docs[i] = built
	}
	for _, doc := range after {
		if !slices.ContainsFunc(before, doc.hasNameOf) {
			s.Docs = append(s.Docs, doc)
		}
	}
	return nil
}

func (d Doc) hasNameOf(other Doc) bool {
	return d.GetKind() == other.GetKind() && d.GetName() == other.GetName()
}

// carryOver makes the changes from before to after in built. It returns false if built differs from before in such a field.
func carryOver(built, before, after map[string]any) bool {
	for _, key := range slices.Concat(slices.Collect(maps.Keys(before)), slices.Collect(maps.Keys(after))) {
		innerBuilt, isBuiltMapping := built[key].(map[string]any)
		innerAfter, isAfterMapping := after[key].(map[string]any)
		switch value, isKept := after[key]; {
		case reflect.DeepEqual(before[key], value) || reflect.DeepEqual(built[key], value):
		case isBuiltMapping && isAfterMapping:
			innerBefore, _ := before[key].(map[string]any)
			if !carryOver(innerBuilt, innerBefore, innerAfter) {
				return false
			}
		case !reflect.DeepEqual(built[key], before[key]):
			return false
		case isKept:
			built[key] = runtime.DeepCopyJSONValue(value)
		default:
			delete(built, key)
		}
	}
	return true
}
