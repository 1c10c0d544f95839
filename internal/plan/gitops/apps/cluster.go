package apps

import (
	"cmp"
	"errors"
	"path/filepath"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/plan/gitops"
	"github.com/lifecycle/lifecycle/internal/plan/gitops/build"
	"github.com/lifecycle/lifecycle/internal/plan/gitops/flux"
	"github.com/lifecycle/lifecycle/internal/plan/manifest"
	"github.com/lifecycle/lifecycle/internal/sys/userfile"
)

// cluster is all that one entry leads to.
type cluster struct {
	search *search
	entry  entry
	// units begins with the entry's own.
	units []*unit
	// byName holds the objects by kind and name. An object that makes another is there under that one's name too.
	byName map[gitops.ID][]*object
	// read is what the entry has led to, without its own files.
	read coverage
	// reachedFiles are the entry's files that another entry leads to.
	reachedFiles map[string]bool
}

func (s *search) newCluster(e entry) *cluster {
	return &cluster{search: s, entry: e, byName: map[gitops.ID][]*object{}, read: newCoverage(), reachedFiles: map[string]bool{}}
}

func (c *cluster) noteReachedFromElsewhere(file string) { c.reachedFiles[file] = true }

// isPartOfAnother reports whether another entry leads to all of this one's declarations.
func (c *cluster) isPartOfAnother() bool {
	return len(c.reachedFiles) > 0 && !slices.ContainsFunc(c.entry.files, func(file string) bool {
		return !c.reachedFiles[file] && c.search.leadsAnywhere(file)
	})
}

// readCluster builds an entry, and the Flux Kustomizations that it leads to, and reads their declarations.
func (s *search) readCluster(e entry) *cluster {
	c := s.newCluster(e)
	top := c.readEntry(e.files)
	pending := top.newChildren()
	// The Kustomization that "flux bootstrap" writes applies its own folder, and may patch its neighbours there.
	slices.SortStableFunc(pending, func(a, b *unit) int { return cmp.Compare(a.distanceFromItself(), b.distanceFromItself()) })
	for len(pending) > 0 {
		// As on a cluster, one whose variables or source are not there yet waits for the others.
		next := max(0, slices.IndexFunc(pending, (*unit).isReady))
		u := pending[next]
		pending = slices.Delete(pending, next, next+1)
		children := c.buildUnit(u)
		if u.parent == top {
			pending = slices.DeleteFunc(pending, func(other *unit) bool { return other.parent == top && u.applies(other.declaration) })
		}
		pending = append(pending, children...)
	}
	top.objects = slices.DeleteFunc(top.objects, func(o *object) bool { return c.read.files[o.file] })
	for _, u := range c.units {
		u.readDeclarations()
	}
	for _, file := range e.files {
		c.read.addFiles(reach(file)[1:])
	}
	if len(top.children) > 0 { // Flux's own folder, which may be empty until "flux bootstrap" has run
		c.read.addFiles([]string{build.KustomizationIn(filepath.Join(e.path, "flux-system"))})
	}
	return c
}

// readEntry returns the unit of an entry's files.
func (c *cluster) readEntry(files []string) *unit {
	top := &unit{cluster: c}
	c.units = append(c.units, top)
	if c.entry.rendered != nil {
		top.addRendered(c.entry)
		return top
	}
	for _, file := range files {
		if isKustomization(file) {
			top.addKustomization(file)
			continue
		}
		isDeclaring := c.entry.isStrict || c.search.declares(file)
		set, err := manifest.Load(c.search.root, []string{file})
		if isDeclaring {
			err = cmp.Or(c.search.inspect(file).Mistake, err)
		}
		switch {
		case err == nil:
			top.addObjects(set, build.Graph{})
		case isDeclaring:
			top.addBroken(build.Broken{Path: file, Err: cmp.Or(gitops.FindMistake([]string{file}), err)}, build.Graph{})
		}
	}
	return top
}

// addKustomization builds a kustomization that no Flux Kustomization points at.
func (u *unit) addKustomization(file string) {
	s := u.cluster.search
	result, err := s.builder.Build(build.Options{Dir: filepath.Dir(file)})
	var set *manifest.Set
	if err == nil {
		set, err = build.NewSet(s.root, result.Objects)
	}
	if err != nil {
		if !errors.As(err, &build.MistakeError{}) {
			err = userfile.Position{File: file}.Errorf("%w", err)
		}
		u.addBroken(build.Broken{Path: filepath.Dir(file), Err: err}, build.Graph{})
		return
	}
	u.addBuilt(set, result)
}

// buildUnit builds the unit of a Flux Kustomization, and returns those that it leads to.
func (c *cluster) buildUnit(u *unit) []*unit {
	k := u.kustomization
	finder := u.parent.finderFor(u.declaration, &u.consulted)
	if u.err == nil {
		u.err = k.Locate(finder)
	}
	for above := u.parent; above.kustomization != nil && u.err == nil; above = above.parent {
		if above.kustomization.Dir == k.Dir {
			return nil // it applies itself
		}
	}
	c.units = append(c.units, u)
	u.parent.children = append(u.parent.children, u)
	var built *flux.Built
	if u.err == nil {
		built, u.err = k.Build(&c.search.builder, finder, c.search.root)
	}
	if u.err != nil {
		u.addOwnError()
		return nil
	}
	u.addBuilt(built.Set, built.Result)
	c.read.addFiles(built.Layout.Files())
	return u.newChildren()
}

// index makes an object findable.
func (c *cluster) index(o *object) {
	keys := []gitops.ID{{Kind: o.GetKind(), Name: o.GetName()}}
	if name, ok := kube.SecretMadeBy(o.Unstructured); ok {
		keys = append(keys, gitops.ID{Kind: kube.Secret.Kind, Name: name})
	}
	if o.GetKind() == flux.ArtifactGenerator {
		keys = nil
		for _, name := range flux.ArtifactsOf(o.Unstructured) {
			keys = append(keys, gitops.ID{Kind: flux.ArtifactGenerator, Name: name})
		}
	}
	for _, key := range keys {
		c.byName[key] = append(c.byName[key], o)
	}
}

// lookUp returns the object that a reference in the unit means, or nil. It also returns nil if it cannot tell which of two.
func (u *unit) lookUp(id gitops.ID) *object {
	candidates := slices.DeleteFunc(slices.Clone(u.cluster.byName[gitops.ID{Kind: id.Kind, Name: id.Name}]), func(o *object) bool {
		return !gitops.InNamespace(o.Unstructured, id.Namespace)
	})
	for scope := u; scope != nil; scope = scope.parent {
		isOutside := func(o *object) bool { return o.unit != scope }
		if inScope := slices.DeleteFunc(slices.Clone(candidates), isOutside); len(inScope) > 0 {
			candidates = inScope
			break
		}
	}
	differs := func(o *object) bool { return !gitops.HaveSameContent(o.Unstructured, candidates[0].Unstructured) }
	if len(candidates) == 0 || slices.ContainsFunc(candidates, differs) {
		return nil
	}
	return candidates[0]
}

// finderFor returns the finder for one of the unit's declarations. It adds each object that it gives out to consulted.
func (u *unit) finderFor(declaration *object, consulted *[]*object) gitops.Finder {
	finder := u.cluster.search.finder
	finder.StartDir = filepath.Dir(declaration.file)
	finder.At = declaration.position()
	finder.Nearby = func(kind, namespace, name string) *unstructured.Unstructured {
		o := u.lookUp(gitops.ID{Kind: kind, Namespace: namespace, Name: name})
		if o == nil {
			return nil
		}
		*consulted = append(*consulted, o)
		return o.Unstructured
	}
	return finder
}
