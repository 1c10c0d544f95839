package apps

import (
	"cmp"
	"path/filepath"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/plan/gitops"
	"github.com/lifecycle/lifecycle/internal/plan/manifest"
	"github.com/lifecycle/lifecycle/internal/sys/ordered"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// assembly turns the apps under test into the list of all that a scenario installs.
type assembly struct {
	App
	underTest []*node
	visited   map[*node]bool
	// ordered are the apps under test, each after those that it needs.
	ordered []*node
	applied map[record.Ref]bool
	notes   gitops.Notes
}

// assemble returns some apps as one.
func assemble(nodes []*node) *App {
	a := &assembly{underTest: nodes, visited: map[*node]bool{}, applied: map[record.Ref]bool{}}
	a.File = nodes[0].at.File
	for _, n := range nodes {
		a.Err = cmp.Or(a.Err, n.err)
		a.visit(n)
	}
	var before, after []*object
	for _, n := range a.ordered {
		before = append(before, n.prerequisites()...)
		after = append(after, n.after...)
		a.Releases = append(a.Releases, n.releases...)
		if k := n.unit.kustomization; k != nil {
			a.notes.Gaps = ordered.Add(a.notes.Gaps, k.PruneGaps()...)
		}
	}
	namespace := a.ordered[0].namespace()
	judged := a.plainRelease("manifests", namespace, after, true)
	for _, objects := range a.plainRelease("manifests-before", namespace, before, true) {
		a.Required = append(a.Required, Required{Release: objects})
	}
	if len(a.Releases) == 0 && len(judged) > 0 {
		judged[0].Name = a.ordered[0].name
	}
	a.Releases = append(a.Releases, judged...)
	if len(a.Releases) > 0 {
		a.Releases[0].Gaps = ordered.Add(slices.Clone(a.Releases[0].Gaps), a.notes.Gaps...)
	}
	slices.Sort(a.notes.Inputs)
	a.Files = slices.Compact(a.notes.Inputs)
	return &a.App
}

// visit places an app after those that it needs.
func (a *assembly) visit(n *node) {
	if a.visited[n] {
		return
	}
	a.visited[n] = true
	isUnderTest := slices.Contains(a.underTest, n)
	a.note(n.ownNotes(), isUnderTest)
	for _, needed := range n.needs {
		a.visit(needed)
	}
	switch {
	case isUnderTest:
		a.ordered = append(a.ordered, n)
	case n.err != nil:
		a.notes.Lack(record.GapNotInstalled, "its dependency %s was not installed: %v", n.name, n.err)
	default:
		a.addDependency(n)
	}
}

// note keeps some notes. Of a dependency's gaps, only those about what was not installed count.
func (a *assembly) note(notes gitops.Notes, isUnderTest bool) {
	if !isUnderTest {
		isItsOwn := func(gap record.Gap) bool { return gap.Kind != record.GapNotInstalled }
		notes.Gaps = slices.DeleteFunc(slices.Clone(notes.Gaps), isItsOwn)
	}
	a.notes.Add(notes)
}

// ownNotes returns what was read and guessed to find the app's releases.
func (n *node) ownNotes() gitops.Notes {
	notes := n.unit.notesOfChain()
	notes.Add(n.notes)
	notes.Inputs = append(notes.Inputs, n.at.File)
	if n.brokenDir != "" {
		notes.Inputs = append(notes.Inputs, n.brokenDir)
	}
	if n.declaration != nil {
		notes.Add(n.declaration.notes())
	}
	for _, o := range n.consulted {
		notes.Add(o.notes())
	}
	return notes
}

func (a *assembly) addDependency(n *node) {
	before := a.plainRelease(n.name+"-before", n.namespace(), n.prerequisites(), false)
	after := a.plainRelease(n.name+"-manifests", n.namespace(), n.after, false)
	for _, release := range slices.Concat(before, n.releases, after) {
		release.Gaps, release.Unchecked, release.NotInstalled = nil, nil, nil
		a.Required = append(a.Required, Required{Release: release, IsDependency: true})
	}
}

// plainRelease returns a release of those objects that no other one has, or none if there are none.
func (a *assembly) plainRelease(name, namespace string, objects []*object, isUnderTest bool) []gitops.Release {
	var taken []*object
	for _, o := range objects {
		ref := kube.RefOf(o.Unstructured)
		if a.applied[ref] {
			continue
		}
		a.applied[ref] = true
		a.note(o.notes(), isUnderTest)
		taken = append(taken, o)
	}
	if len(taken) == 0 {
		return nil
	}
	dir := filepath.Dir(taken[0].file)
	for slices.ContainsFunc(taken, func(o *object) bool { return !gitops.IsWithin(o.file, dir) }) {
		dir = filepath.Dir(dir)
	}
	set := &manifest.Set{Files: map[string]string{}}
	for _, o := range taken {
		doc := o.Doc
		relative, _ := filepath.Rel(dir, o.file) // it is within dir
		doc.Source.File = filepath.ToSlash(relative)
		set.Docs = append(set.Docs, doc)
		set.Files[doc.Source.File] = o.text
	}
	return []gitops.Release{{At: taken[0].position(), Name: name, Namespace: namespace, Plain: set, PlainDir: dir}}
}

// namespace returns the namespace of the app's first release or object, or "".
func (n *node) namespace() string { return cmp.Or(n.namespaces()...) }

// namespaces returns the namespaces that the app is installed in.
func (n *node) namespaces() []string {
	var names []string
	for _, release := range n.releases {
		names = ordered.Add(names, release.Namespace)
	}
	if n.id.Kind == kube.HelmRelease.Kind {
		names = ordered.Add(names, n.id.Namespace)
	}
	for _, o := range n.after {
		if o.GetNamespace() != "" {
			names = ordered.Add(names, o.GetNamespace())
		}
	}
	return names
}

// prerequisites returns the plain objects to apply before an app: its own, those of its unit and the units above that are
// in its namespaces, and those of any other unit that it names.
func (n *node) prerequisites() []*object {
	namespaces := n.namespaces()
	objects := slices.Clone(n.before)
	takesAll := n.unit.parent == nil && n.unit.cluster.entry.isStrict
	for u := n.unit; u != nil; u = u.parent {
		for _, o := range u.unowned() {
			if takesAll || o.bearsOn(namespaces) {
				objects = append(objects, o)
			}
		}
	}
	for _, id := range n.mentions() {
		if o := n.lookUpAnywhere(id); o != nil && o.isPlain() && (o.owner != n || !slices.Contains(n.after, o)) {
			objects = append(objects, o)
		}
	}
	return objects
}

// unowned returns the unit's plain objects that belong to no app.
func (u *unit) unowned() []*object {
	if u.common == nil {
		u.common = []*object{}
		for _, o := range u.objects {
			if o.owner == nil && o.isPlain() {
				u.common = append(u.common, o)
			}
		}
	}
	return u.common
}

// bearsOn reports whether an object is one of some namespaces, or is in one of them or in none, or gives permissions to one.
func (o *object) bearsOn(namespaces []string) bool {
	if o.GetKind() == kube.Namespace.Kind {
		return slices.Contains(namespaces, o.GetName())
	}
	if o.GetNamespace() == "" || slices.Contains(namespaces, o.GetNamespace()) {
		return true
	}
	switch o.GetKind() {
	case kube.RoleBinding.Kind:
		return slices.ContainsFunc(kube.As[rbacv1.RoleBinding](o.Unstructured).Subjects, func(subject rbacv1.Subject) bool {
			return slices.Contains(namespaces, subject.Namespace)
		})
	case kube.Role.Kind:
		return slices.ContainsFunc(o.unit.unowned(), func(other *object) bool {
			isBinding := other.GetKind() == kube.RoleBinding.Kind && other.GetNamespace() == o.GetNamespace()
			return isBinding && kube.Field(other.Unstructured, "roleRef", "name") == o.GetName() && other.bearsOn(namespaces)
		})
	}
	return false
}

// namedKinds are the kinds of which an app gets any object that it names, whichever unit has it.
var namedKinds = []string{kube.Secret.Kind, kube.ConfigMap.Kind, kube.PVC.Kind, "PriorityClass"}

// mentions returns the objects that the app's namespaces, and the strings in its values and workloads, may name.
func (n *node) mentions() []gitops.ID {
	var ids []gitops.ID
	for _, namespace := range n.namespaces() {
		ids = append(ids, gitops.ID{Kind: kube.Namespace.Kind, Name: namespace})
	}
	var texts []string
	for _, release := range n.releases {
		texts = appendStrings(texts, release.Values)
	}
	for _, o := range n.after {
		texts = appendStrings(texts, o.Object["spec"])
	}
	slices.Sort(texts)
	namespace := n.namespace()
	for _, text := range slices.Compact(texts) {
		for _, kind := range namedKinds {
			ids = append(ids, gitops.ID{Kind: kind, Namespace: namespace, Name: text})
		}
	}
	return ids
}

func appendStrings(texts []string, value any) []string {
	switch value := value.(type) {
	case string:
		return append(texts, value)
	case []any:
		for _, item := range value {
			texts = appendStrings(texts, item)
		}
	case map[string]any:
		for _, item := range value {
			texts = appendStrings(texts, item)
		}
	}
	return texts
}

// lookUpAnywhere is like lookUp, and also looks among the objects that no entry has.
func (n *node) lookUpAnywhere(id gitops.ID) *object {
	if o := n.unit.lookUp(id); o != nil {
		return o
	}
	if shared := n.unit.cluster.search.shared; shared != nil && n.unit.parent == nil {
		return shared.lookUp(id)
	}
	return nil
}
