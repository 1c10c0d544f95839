package apps

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/plan/gitops"
	"github.com/lifecycle/lifecycle/internal/plan/gitops/build"
	"github.com/lifecycle/lifecycle/internal/plan/gitops/flux"
	"github.com/lifecycle/lifecycle/internal/plan/gitops/sops"
	"github.com/lifecycle/lifecycle/internal/plan/manifest"
	"github.com/lifecycle/lifecycle/internal/sys/userfile"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// unit is a set of objects that are applied together: those of an entry, or of a Flux Kustomization.
type unit struct {
	cluster  *cluster
	children []*unit
	objects  []*object
	nodes    []*node
	// common is the result of unowned.
	common []*object
	// notes are about the unit's builds.
	notes gitops.Notes

	// The following fields are not set for an entry. kustomization is also nil if it does not decode.
	parent        *unit
	declaration   *object
	kustomization *flux.Kustomization
	// consulted are the objects that gave the Kustomization its source and its variables.
	consulted []*object
	err       error
}

// object is an object of a unit.
type object struct {
	manifest.Doc
	unit *unit
	// file is the path of the file that it came from, and text is that file's content.
	file, text string
	// graph is that of the build that made it, if one did.
	graph        build.Graph
	wasEncrypted bool
	// owner is the app that a plain object belongs to, if it belongs to one.
	owner *node
}

func (o *object) position() userfile.Position {
	return userfile.Position{File: o.file, Line: o.Source.Line}
}

// explain puts the object's file, line and name in front of an error about it.
func (o *object) explain(err error) error {
	return gitops.ErrorInObject(o.file, []byte(o.text), o.Doc, err)
}

// addBuilt adds the outcome of a build.
func (u *unit) addBuilt(set *manifest.Set, result *build.Result) {
	graph := result.Layout.Graph()
	u.addObjects(set, graph)
	for _, broken := range result.Broken {
		u.addBroken(broken, graph)
	}
	for _, address := range result.Repositories {
		u.notes.Lack(record.GapNotInstalled, "what %s would add was not installed, since no repository is cloned", address)
	}
}

func (u *unit) addObjects(set *manifest.Set, graph build.Graph) {
	for _, doc := range set.Docs {
		o := &object{Doc: doc, unit: u, graph: graph, text: set.Files[doc.Source.File]}
		o.file = filepath.Join(u.cluster.search.root, doc.Source.File)
		o.wasEncrypted = sops.Replace(doc.Unstructured)
		u.objects = append(u.objects, o)
		u.cluster.index(o)
	}
}

// addBroken adds an app for a file or a folder with a mistake.
func (u *unit) addBroken(broken build.Broken, graph build.Graph) {
	s := u.cluster.search
	n := &node{unit: u, err: broken.Err, at: userfile.Position{File: broken.Path}, trail: []string{broken.Path}}
	n.name = filepath.Base(broken.Path)
	switch dir := filepath.Dir(broken.Path); {
	case isFolder(broken.Path):
		n.brokenDir = broken.Path
		n.trail = reach(build.KustomizationIn(broken.Path))
	case s.leadsToFlux(broken.Path) && dir != s.root && !slices.ContainsFunc(u.objects, isIn(dir)):
		n.brokenDir = dir // which most likely holds what it points at
		n.name = filepath.Base(dir)
	default:
		n.name = strings.TrimSuffix(n.name, filepath.Ext(n.name))
	}
	u.cluster.read.addFiles(n.trail)
	if n.brokenDir != "" {
		u.cluster.read.trees[n.brokenDir] = true
	}
	n.trail = append(n.trail, graph.Trail(n.trail[0])...)
	u.nodes = append(u.nodes, n)
}

func isIn(dir string) func(*object) bool {
	return func(o *object) bool { return filepath.Dir(o.file) == dir }
}

// addOwnError adds an app that says why the unit's Kustomization cannot be built.
func (u *unit) addOwnError() {
	n := u.newPlainNode()
	n.err = u.declaration.explain(u.err)
	if mistake, ok := errors.AsType[build.MistakeError](u.err); ok {
		n.err = mistake
	}
	if u.kustomization != nil && u.kustomization.Dir != "" {
		n.brokenDir = u.kustomization.Dir
		u.cluster.read.trees[n.brokenDir] = true
	}
	u.nodes = append(u.nodes, n)
}

// newChildren returns a unit, not yet built, for each of the unit's Flux Kustomizations.
func (u *unit) newChildren() []*unit {
	var children []*unit
	for _, o := range u.objects {
		if kube.ObjectKind(o.Unstructured) == gitops.FluxKustomization {
			child := &unit{cluster: u.cluster, parent: u, declaration: o}
			child.kustomization, child.err = flux.NewKustomization(o.Unstructured)
			children = append(children, child)
		}
	}
	return children
}

// distanceFromItself is 0 if the unit's Kustomization lies in the folder that it points at, and otherwise 1.
func (u *unit) distanceFromItself() int {
	if u.err == nil && gitops.IsWithin(u.declaration.file, filepath.Join(u.cluster.search.root, u.kustomization.Path())) {
		return 0
	}
	return 1
}

// isReady reports whether all objects that the unit's Kustomization refers to are known.
func (u *unit) isReady() bool {
	return u.err != nil || !slices.ContainsFunc(u.kustomization.References(), func(id gitops.ID) bool {
		finder := u.cluster.search.finder
		isGiven := finder.SourceDir(id.Name) != "" || finder.KnownObject(id.Kind, id.Namespace, id.Name) != nil
		return !isGiven && u.parent.lookUp(id) == nil
	})
}

// applies reports whether the unit has its own version of another unit's object.
func (u *unit) applies(other *object) bool {
	return slices.ContainsFunc(u.cluster.byName[gitops.ID{Kind: other.GetKind(), Name: other.GetName()}], func(o *object) bool {
		return o.unit == u && o.file == other.file
	})
}

// isBelow reports whether a unit is another one, or is one that the other leads to.
func (u *unit) isBelow(other *unit) bool { return u != nil && (u == other || u.parent.isBelow(other)) }

// trail returns the files through which the entry leads to the unit.
func (u *unit) trail() []string {
	if u.parent == nil {
		return nil
	}
	return append(u.declaration.graph.Trail(u.declaration.file), u.parent.trail()...)
}

// notesOfChain returns what was read and guessed on the way from the entry to the unit's objects.
func (u *unit) notesOfChain() gitops.Notes {
	var notes gitops.Notes
	for link := u; link != nil; link = link.parent {
		notes.Add(link.notes)
		if link.kustomization != nil {
			notes.Add(link.kustomization.Notes)
		}
		if link.declaration != nil {
			notes.Inputs = append(notes.Inputs, link.declaration.graph.Inputs(link.declaration.file)...)
		}
		for _, o := range link.consulted {
			notes.Add(o.notes())
		}
	}
	return notes
}

// notes returns what there is to say about an object that an app uses.
func (o *object) notes() gitops.Notes {
	notes := gitops.Notes{Inputs: o.graph.Inputs(o.file)}
	if o.wasEncrypted {
		notes.Gaps = append(notes.Gaps, flux.MadeUpGap(o.Unstructured))
	}
	if k := o.unit.kustomization; k != nil || kube.ObjectKind(o.Unstructured) == kube.HelmRelease {
		notes.Gaps = append(notes.Gaps, k.VariableGaps(o.Unstructured, o.file, o.text)...)
	}
	return notes
}
