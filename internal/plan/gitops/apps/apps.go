// Package apps finds the apps in a repository of Flux or Argo CD, and what each of them needs.
//
// An app is a HelmRelease, an Application, or the plain objects of a Flux Kustomization. The search begins at the entries:
// the files and kustomizations that nothing else in the repository leads to. Each entry stands for one cluster. It is the
// first unit of that cluster, and each Flux Kustomization that it leads to is another.
package apps

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/lifecycle/lifecycle/internal/plan/gitops"
	"github.com/lifecycle/lifecycle/internal/plan/gitops/build"
	"github.com/lifecycle/lifecycle/internal/sys/repository"
	"github.com/lifecycle/lifecycle/internal/sys/userfile"
	"github.com/lifecycle/lifecycle/internal/text/suggest"
)

// App is what one scenario installs.
type App struct {
	Name string
	// File is the file that declares it.
	File string
	// Required are installed first, in this order, and are not judged.
	Required []Required
	// Releases are the releases under test, in install order.
	Releases []gitops.Release
	// Files are the single files that were read for it. The releases have further inputs.
	Files []string
	// Err says why it cannot be installed. It may be a gitops.LeftOutError.
	Err error
}

// Required is a release, or a set of plain objects, that is installed before an app.
type Required struct {
	gitops.Release
	// IsDependency is set if it belongs to another app, whose faults are not this one's.
	IsDependency bool
}

// Library finds apps. It reads and builds nothing twice, so it must not outlive a change to the files.
// Its zero value is ready to use. It is not safe for concurrent use.
type Library struct {
	builder     build.Builder
	cache       gitops.Cache
	inspections map[string]gitops.Inspection
	trees       map[string]*tree
	found       map[string]*Found
}

// Close frees the library's builder.
func (l *Library) Close() { l.builder.Close() }

// Found holds the apps that one path leads to.
type Found struct {
	Apps []*App
	// AreDirect is set if the path is a file, and each of the apps is a declaration of that file for one cluster.
	AreDirect bool

	// Unreached are the files below the path that declare releases, and that lie under a kustomization which leaves them out.
	Unreached []string

	byName map[string]*App
	// parts are the kustomization files and the charts that the apps are made of.
	parts coverage
}

// Named returns the app of a name.
func (f *Found) Named(name string) (*App, error) {
	if app := f.byName[name]; app != nil {
		return app, nil
	}
	var names []string
	for _, app := range f.Apps {
		names = append(names, app.Name)
	}
	if len(names) == 0 {
		return nil, fmt.Errorf("there is no app %q: the manifests declare none", name)
	}
	return nil, suggest.OneOf("app", name, names)
}

// Includes reports whether the chart or the kustomization at a path is a part of the apps.
func (f *Found) Includes(path string) bool {
	path = resolveLinks(path)
	if file := build.KustomizationIn(path); file != "" && !gitops.IsChart(path) {
		return f.parts.has(file)
	}
	return f.parts.files[path]
}

// Find returns the apps that a file or a folder declares or leads to, each as the repository's Flux Kustomizations make it.
func (l *Library) Find(path string, finder gitops.Finder) *Found {
	settings, _ := json.Marshal(finder) // its objects were read from YAML
	key := path + string(settings)
	if l.found[key] == nil {
		if l.found == nil {
			l.found = map[string]*Found{}
		}
		l.found[key] = l.newSearch([]string{path}, finder).findApps()
	}
	return l.found[key]
}

func (s *search) findApps() *Found {
	path := s.paths[0]
	if !isFolder(path) || len(s.treeOf(path).files) > 0 || len(s.treeOf(path).kustomizations) > 0 {
		s.walkFlux()
		s.walk(s.otherEntries(path))
	}
	if isFolder(path) {
		s.walkCharts(path)
	}
	if len(s.clusters) > 0 {
		s.shared = s.newCluster(entry{}).readEntry(s.looseFiles())
	}
	nodes := s.selectNodes()
	found := &Found{AreDirect: true, byName: map[string]*App{}, parts: s.partsOf(nodes)}
	found.Unreached = s.unreachedFiles()
	for _, group := range nameVariants(nodes) {
		app := assemble(group.nodes[:1])
		app.Name = group.name
		for _, same := range group.nodes[1:] { // a change to it may make it differ
			app.Files = append(app.Files, assemble([]*node{same}).Files...)
		}
		found.Apps = append(found.Apps, app)
		found.byName[app.Name] = app
		first := group.nodes[0]
		isOnlyVariant := first.unit.cluster == nodes[0].unit.cluster
		found.AreDirect = found.AreDirect && isOnlyVariant && first.isDeclaredIn(s.paths[0])
	}
	return found
}

// Together returns all that some files and folders declare as one app, or nil if they declare nothing.
func (l *Library) Together(paths []string, finder gitops.Finder) *App {
	if !slices.ContainsFunc(paths, l.declaresAnything) {
		return nil
	}
	s := l.newSearch(paths, finder)
	s.walkFlux()
	s.walk(s.entryOfTheRest())
	var nodes []*node
	for _, group := range nameVariants(s.selectNodes()) {
		n := group.nodes[0]
		isRival := func(other *node) bool { return other.id == n.id && other.unit.cluster != n.unit.cluster }
		if i := slices.IndexFunc(nodes, isRival); i >= 0 {
			const format = `both %s and %s lead to %s, and differ; name the folder of one cluster, or choose one with "app"`
			clusters := []string{nodes[i].unit.cluster.entry.path, n.unit.cluster.entry.path}
			return &App{Err: n.at.Errorf(format, userfile.Display(clusters[0]), userfile.Display(clusters[1]), n.name)}
		}
		nodes = append(nodes, n)
	}
	if len(nodes) == 0 {
		err := userfile.Position{File: paths[0]}.Errorf("it leads to no release and no object, so nothing was installed")
		return &App{Err: gitops.LeftOut(err)}
	}
	return assemble(nodes)
}

// Beside returns the plain objects of some files and folders as they go with a helmfile's release.
func (l *Library) Beside(release gitops.Release, paths []string, finder gitops.Finder) *App {
	s := l.newSearch(paths, finder)
	s.walk(s.entryOfTheRest())
	if len(s.clusters) == 0 {
		return &App{Err: userfile.Position{File: paths[0]}.Errorf("holds no Kubernetes objects")}
	}
	top := s.clusters[0].units[0]
	top.nodes = append(top.nodes, &node{unit: top, at: release.At, releases: []gitops.Release{release}})
	app := assemble(s.link())
	app.Releases = slices.DeleteFunc(app.Releases, func(other gitops.Release) bool { return other.Plain == nil })
	return app
}

// search holds the state of one look for apps.
type search struct {
	*Library
	// paths are the files and folders that the user has named, without symbolic links.
	paths []string
	// root is the root of their repository, or else the first one's folder.
	root     string
	finder   gitops.Finder
	clusters []*cluster
	// covered is all that the clusters have read.
	covered coverage
	// entered maps each file of an entry to its cluster.
	entered map[string]*cluster
	// shared are the objects in folders that have no declaration, which any app may name.
	shared *unit
}

func (l *Library) newSearch(paths []string, finder gitops.Finder) *search {
	s := &search{Library: l, finder: finder, covered: newCoverage(), entered: map[string]*cluster{}}
	for _, path := range paths {
		path = resolveLinks(path)
		if slices.Contains(gitops.KustomizationNames, filepath.Base(path)) {
			path = filepath.Dir(path)
		}
		s.paths = append(s.paths, path)
	}
	dir := s.paths[0]
	if !isFolder(dir) {
		dir = filepath.Dir(dir)
	}
	s.root = cmp.Or(repository.Root(dir), dir)
	s.finder.TopDir = s.root
	s.finder.Cache = &l.cache
	return s
}

// selectNodes returns the apps that the named paths lead to.
func (s *search) selectNodes() []*node {
	all := s.link()
	selected := slices.DeleteFunc(all, func(n *node) bool { return !slices.ContainsFunc(s.paths, n.isReachedFrom) })
	if apps := slices.DeleteFunc(slices.Clone(selected), func(n *node) bool { return n.isSupport }); len(apps) > 0 {
		return apps
	}
	return selected
}

// partsOf returns what has been read, with only those charts that some apps install.
func (s *search) partsOf(nodes []*node) coverage {
	parts := s.covered
	for _, n := range nodes {
		for _, release := range n.releases {
			parts.files[release.Chart.Ref] = true
		}
	}
	return parts
}

func resolveLinks(path string) string {
	resolved, _ := filepath.EvalSymlinks(path)
	return cmp.Or(resolved, path)
}
