package apps

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/plan/gitops"
	"github.com/lifecycle/lifecycle/internal/plan/gitops/flux"
	"github.com/lifecycle/lifecycle/internal/sys/userfile"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// node is one app of one cluster, within the graph of dependencies.
type node struct {
	unit *unit
	id   gitops.ID
	name string
	at   userfile.Position
	// declaration is the unit's object that gave the releases. It is nil for an app of plain objects.
	declaration *object
	releases    []gitops.Release
	// consulted are the objects that the declaration refers to, such as its source.
	consulted []*object
	// before are the app's own plain objects that its releases may need, and after are those that may need the releases.
	before, after []*object
	// isSupport is set for plain objects that only serve other apps, such as Namespaces and Secrets.
	isSupport bool
	// trail holds the files through which the unit leads to the app.
	trail []string

	needs []*node
	// notes name the dependencies that no file declares.
	notes gitops.Notes

	err error
	// brokenDir is a folder whose content is unknown because of err.
	brokenDir string
}

// isReachedFrom reports whether a file or a folder declares the app, or is on the way to it.
func (n *node) isReachedFrom(path string) bool {
	if n.brokenDir != "" && (gitops.IsWithin(path, n.brokenDir) || gitops.IsWithin(n.brokenDir, path)) {
		return true
	}
	isWithin := func(file string) bool { return gitops.IsWithin(file, path) }
	return slices.ContainsFunc(n.trail, isWithin) || slices.ContainsFunc(n.unit.trail(), isWithin)
}

// isDeclaredIn reports whether the app is a HelmRelease or an Application that is written in a file.
func (n *node) isDeclaredIn(file string) bool {
	if n.declaration == nil {
		return n.unit.parent == nil && n.at.File == file
	}
	return n.declaration.file == file && n.id == gitops.IDOf(n.declaration.Unstructured)
}

// newPlainNode returns an app that is named after the unit.
func (u *unit) newPlainNode() *node {
	if u.declaration == nil {
		path := u.cluster.entry.path
		name := strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))
		return &node{unit: u, id: gitops.ID{Name: name}, name: name, at: userfile.Position{File: path}}
	}
	return &node{unit: u, id: gitops.IDOf(u.declaration.Unstructured), name: u.declaration.GetName(), at: u.declaration.position()}
}

// isPlain reports whether an object is neither for Flux or Argo CD, nor a part of Flux itself, nor a namespace that every
// cluster has.
func (o *object) isPlain() bool {
	if o.GetKind() == kube.Namespace.Kind && slices.Contains(flux.BuiltInNamespaces, o.GetName()) {
		return false
	}
	return !gitops.IsToolObject(o.Unstructured) && o.GetLabels()["app.kubernetes.io/part-of"] != "flux"
}

// comesAfter reports whether a plain object may need the releases beside it: a workload or a custom resource, unless it
// makes a Secret or Flux would never delete it.
func (o *object) comesAfter() bool {
	ref := kube.RefOf(o.Unstructured)
	_, makesSecret := kube.SecretMadeBy(o.Unstructured)
	return (kube.IsWorkload(ref) || kube.IsCustomGroup(ref.Group)) && !makesSecret && !flux.Keeps(o.Unstructured)
}

// assignObjects gives each plain object to the app that it lies beside. The workloads and custom resources that lie beside
// no single app become an app of their own, and so do all objects of a Kustomization that has nothing else.
func (u *unit) assignObjects() {
	declared := slices.DeleteFunc(slices.Clone(u.nodes), func(n *node) bool { return n.declaration == nil })
	beside := map[string][]*node{}
	for _, n := range declared {
		file := n.declaration.file
		beside[file] = append(beside[file], n)
		beside[filepath.Dir(file)] = append(beside[filepath.Dir(file)], n)
	}
	rest := u.newPlainNode()
	main := u.mainApp(declared)
	isAllPlain := len(u.nodes) == 0 && len(u.children) == 0
	for _, o := range u.objects {
		if !o.isPlain() {
			continue
		}
		o.owner = cmp.Or(ownerOf(o.file, beside), main)
		if o.owner == nil && (isAllPlain || o.comesAfter()) {
			o.owner = rest
			rest.trail = append(rest.trail, o.graph.Trail(o.file)...)
		}
		o.joinOwner(isAllPlain && !flux.Keeps(o.Unstructured))
	}
	if len(rest.after) > 0 {
		// The custom resources beside further Kustomizations are the cluster's setup, such as its alerts.
		isApp := func(o *object) bool {
			return kube.IsWorkload(kube.RefOf(o.Unstructured)) || len(u.children) == 0 && o.comesAfter()
		}
		rest.isSupport = !slices.ContainsFunc(rest.after, isApp)
		rest.needs = declared
		u.nodes = append(u.nodes, rest)
	}
}

// mainApp returns the app that a unit is all about: its only one, or else the one that its Kustomization is named after.
func (u *unit) mainApp(declared []*node) *node {
	for _, n := range declared {
		isNamesake := u.declaration != nil && n.name == u.declaration.GetName()
		if len(u.children) == 0 && (len(declared) == 1 || isNamesake) {
			return n
		}
	}
	return nil
}

// joinOwner adds an object to its owner's, if it has one. If isJudged is set, it is judged whatever its kind.
func (o *object) joinOwner(isJudged bool) {
	switch {
	case o.owner == nil:
	case isJudged || o.comesAfter():
		o.owner.after = append(o.owner.after, o)
	default:
		o.owner.before = append(o.owner.before, o)
	}
}

// ownerOf returns the only app that is declared in a file, or else in the nearest folder around it that declares any.
func ownerOf(file string, beside map[string][]*node) *node {
	for path := file; path != filepath.Dir(path); path = filepath.Dir(path) {
		if nodes := beside[path]; len(nodes) == 1 {
			return nodes[0]
		} else if len(nodes) > 1 {
			break
		}
	}
	return nil
}

// graph finds apps and units by the references of others.
type graph struct {
	nodes map[gitops.ID][]*node
	units map[gitops.ID][]*unit
}

func withoutNamespace(id gitops.ID) gitops.ID { return gitops.ID{Kind: id.Kind, Name: id.Name} }

// link returns the apps of all clusters, each with what it needs.
func (s *search) link() []*node {
	g := graph{map[gitops.ID][]*node{}, map[gitops.ID][]*unit{}}
	var all []*node
	for _, c := range slices.DeleteFunc(s.clusters, (*cluster).isPartOfAnother) {
		for _, u := range c.units {
			u.assignObjects()
			all = append(all, u.nodes...)
			if u.declaration != nil {
				key := withoutNamespace(gitops.IDOf(u.declaration.Unstructured))
				g.units[key] = append(g.units[key], u)
			}
		}
	}
	for _, n := range all {
		g.nodes[withoutNamespace(n.id)] = append(g.nodes[withoutNamespace(n.id)], n)
	}
	for _, n := range all {
		g.addNeedsOfKustomizations(n)
		g.addNeedsOfReleases(n)
	}
	done := map[*node]bool{}
	for _, n := range all {
		markCycles(n, nil, done)
	}
	return all
}

func (g graph) addNeedsOfKustomizations(n *node) {
	for u := n.unit; u.kustomization != nil; u = u.parent {
		for _, id := range u.kustomization.DependsOn() {
			needed, found := choose(g.units[withoutNamespace(id)], id, u, func(other *unit) (*unit, string) {
				return other, other.declaration.GetNamespace()
			})
			if !found {
				const format = "%s depends on the Kustomization %s, which was not found, and was not installed"
				n.notes.Lack(record.GapNotInstalled, format, n.name, id)
				continue
			}
			n.needs = append(n.needs, needed.nodesAwaitedBy(u)...)
		}
	}
}

// nodesAwaitedBy returns the apps that are there once the unit's Kustomization is ready for a dependent one.
func (u *unit) nodesAwaitedBy(dependent *unit) []*node {
	nodes := slices.Clone(u.nodes)
	if u.kustomization != nil && u.kustomization.WaitsForObjects() && !dependent.isBelow(u) {
		for _, child := range u.children {
			nodes = append(nodes, child.nodesAwaitedBy(dependent)...)
		}
	}
	return nodes
}

func (g graph) addNeedsOfReleases(n *node) {
	for _, release := range n.releases {
		for _, id := range release.DependsOn {
			needed, found := choose(g.nodes[withoutNamespace(id)], id, n.unit, func(other *node) (*unit, string) {
				return other.unit, other.id.Namespace
			})
			if !found {
				const format = "%s depends on %s, which is not among the files that were named, and was not installed"
				n.notes.Lack(record.GapNotInstalled, format, release.Name, id)
				continue
			}
			n.needs = append(n.needs, needed)
		}
	}
}

// choose returns the candidate that a reference from a unit means: the one in that unit, or else in its cluster, or else
// the only one. placeOf returns a candidate's unit and namespace.
func choose[T any](candidates []T, id gitops.ID, from *unit, placeOf func(T) (*unit, string)) (chosen T, found bool) {
	var inCluster, elsewhere []T
	for _, candidate := range candidates {
		switch u, namespace := placeOf(candidate); {
		case cmp.Or(namespace, id.Namespace) != cmp.Or(id.Namespace, namespace):
		case u == from:
			return candidate, true
		case u.cluster == from.cluster:
			inCluster = append(inCluster, candidate)
		default:
			elsewhere = append(elsewhere, candidate)
		}
	}
	if len(inCluster) > 0 {
		return inCluster[0], true
	}
	if len(elsewhere) == 1 {
		return elsewhere[0], true
	}
	return chosen, false
}

// markCycles gives an error to each app that waits for itself. waiting is the chain of apps that wait for n.
func markCycles(n *node, waiting []*node, done map[*node]bool) {
	if start := slices.Index(waiting, n); start >= 0 {
		var names []string
		for _, member := range slices.Concat(waiting[start:], []*node{n}) {
			names = append(names, member.id.String())
		}
		for _, member := range waiting[start:] {
			member.err = cmp.Or(member.err, member.at.Errorf("the releases wait for each other: %s", strings.Join(names, " → ")))
		}
		return
	}
	if done[n] {
		return
	}
	for _, needed := range n.needs {
		markCycles(needed, append(waiting, n), done)
	}
	done[n] = true
}
