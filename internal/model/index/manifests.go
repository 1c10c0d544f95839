package index

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/lifecycle/lifecycle/internal/model/gotemplate"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// Manifests are the objects that one release rendered.
type Manifests struct {
	// All leaves out test hooks, which no install creates.
	All     []*record.Manifest
	release *record.Release
	byRef   map[record.Ref][]*record.Manifest
	byKind  map[schema.GroupKind][]*record.Manifest
	parsed  map[string]*gotemplate.Template
}

// ManifestsOf indexes a release's manifests.
func ManifestsOf(release *record.Release) *Manifests {
	x := &Manifests{
		release: release,
		byRef:   map[record.Ref][]*record.Manifest{},
		byKind:  map[schema.GroupKind][]*record.Manifest{},
		parsed:  map[string]*gotemplate.Template{},
	}
	for i := range release.Manifests {
		m := &release.Manifests[i]
		if isOnlyATest(m) {
			continue
		}
		ref := x.InstalledRef(m)
		kind := kube.KindOf(ref)
		x.All = append(x.All, m)
		x.byRef[ref] = append(x.byRef[ref], m)
		x.byKind[kind] = append(x.byKind[kind], m)
	}
	return x
}

func isOnlyATest(m *record.Manifest) bool {
	return m.Hook != nil && !slices.ContainsFunc(m.Hook.Events, func(event string) bool { return !strings.HasPrefix(event, "test") })
}

// InstalledRef returns a manifest's reference, with the namespace that the object is installed in.
func (x *Manifests) InstalledRef(m *record.Manifest) record.Ref {
	ref := m.Ref
	ref.Namespace = ""
	if m.Namespaced {
		ref.Namespace = cmp.Or(m.Namespace, x.release.ContextNamespace, x.release.Namespace)
	}
	return ref
}

// Named returns the manifests whose InstalledRef is ref. A chart may render one name twice, for different hooks.
func (x *Manifests) Named(ref record.Ref) []*record.Manifest { return x.byRef[ref] }

// Get returns the first manifest whose InstalledRef is ref, or nil.
func (x *Manifests) Get(ref record.Ref) *record.Manifest {
	if named := x.byRef[ref]; len(named) > 0 {
		return named[0]
	}
	return nil
}

// OfKind returns the manifests of a kind.
func (x *Manifests) OfKind(kind schema.GroupKind) []*record.Manifest { return x.byKind[kind] }

// sourceOf returns the manifest that an object was created from, or nil.
func (x *Manifests) sourceOf(o *Object) *record.Manifest {
	ref := o.Ref
	if x.Get(ref) == nil && o.Meta.GenerateName != "" {
		ref.Name = o.Meta.GenerateName
	}
	if candidates := x.byRef[ref]; len(candidates) > 1 {
		for _, m := range candidates {
			if kube.Metadata(m.Body).Annotations[kube.HookAnnotation] == o.Meta.Annotations[kube.HookAnnotation] {
				return m
			}
		}
	}
	return x.Get(ref)
}

// Template returns one of the chart's files, parsed. It is empty if the recording lacks the file.
func (x *Manifests) Template(file string) *gotemplate.Template {
	if x.parsed[file] == nil {
		x.parsed[file] = gotemplate.ReadFile(file, x.release.Files[file])
	}
	return x.parsed[file]
}

// Names returns the paths of the chart's recorded files, sorted.
func (x *Manifests) Names() []string { return slices.Sorted(maps.Keys(x.release.Files)) }
