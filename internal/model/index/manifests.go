package index

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// Manifests are what one release rendered.
type Manifests struct {
	// All leaves out the tests, which no install creates.
	All     []*record.Manifest
	release *record.Release
	byRef   map[record.Ref][]*record.Manifest
	byKind  map[schema.GroupKind][]*record.Manifest
	lines   map[string][]string
}

// ManifestsOf indexes a release's manifests.
func ManifestsOf(release *record.Release) *Manifests {
	x := &Manifests{release: release, byRef: map[record.Ref][]*record.Manifest{}, byKind: map[schema.GroupKind][]*record.Manifest{}, lines: map[string][]string{}}
	for i := range release.Manifests {
		m := &release.Manifests[i]
		if m.Hook == nil || slices.ContainsFunc(m.Hook.Events, func(e string) bool { return !strings.HasPrefix(e, "test") }) {
			x.All, x.byRef[x.InstalledRef(m)] = append(x.All, m), append(x.byRef[x.InstalledRef(m)], m)
			x.byKind[kube.KindOf(m.Ref)] = append(x.byKind[kube.KindOf(m.Ref)], m)
		}
	}
	return x
}

// InstalledRef returns a manifest's reference with the namespace that it goes to.
func (x *Manifests) InstalledRef(m *record.Manifest) record.Ref {
	ref := m.Ref
	if ref.Namespace = cmp.Or(m.Namespace, x.release.ContextNamespace, x.release.Namespace); !m.Namespaced {
		ref.Namespace = ""
	}
	return ref
}

// Named returns the manifests with an installed reference. A chart may render
// one name twice, for different hooks.
func (x *Manifests) Named(ref record.Ref) []*record.Manifest { return x.byRef[ref] }

// OfKind returns the manifests of a kind.
func (x *Manifests) OfKind(kind schema.GroupKind) []*record.Manifest { return x.byKind[kind] }

// Get returns the first of them, or nil.
func (x *Manifests) Get(ref record.Ref) *record.Manifest {
	if all := x.byRef[ref]; len(all) > 0 {
		return all[0]
	}
	return nil
}

// of finds what an object was made from.
func (x *Manifests) of(o *Object) *record.Manifest {
	ref := o.Ref
	if x.Get(ref) == nil && o.Meta.GenerateName != "" {
		ref.Name = o.Meta.GenerateName
	}
	for _, m := range x.byRef[ref] {
		if len(x.byRef[ref]) == 1 || kube.Metadata(m.Body).Annotations[kube.HookAnnotation] == o.Meta.Annotations[kube.HookAnnotation] {
			return m
		}
	}
	return x.Get(ref)
}

// Lines returns the text of one of the release's files.
func (x *Manifests) Lines(file string) []string {
	if x.lines[file] == nil {
		x.lines[file] = strings.Split(strings.ReplaceAll(x.release.Files[file], "\r\n", "\n"), "\n")
	}
	return x.lines[file]
}

// Names returns those of the release's files.
func (x *Manifests) Names() []string { return slices.Sorted(maps.Keys(x.release.Files)) }
