package apps

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/plan/gitops"
	"github.com/lifecycle/lifecycle/internal/plan/gitops/build"
	"github.com/lifecycle/lifecycle/internal/plan/manifest"
)

// entry is where the search of one cluster begins.
type entry struct {
	// path is its folder or its only file.
	path string
	// files are files of objects, or kustomization files.
	files []string
	// isStrict is set if each file must hold objects. Otherwise one that declares nothing and does not parse is passed over.
	isStrict bool
	// rendered holds the objects of an entry that is a chart. Its only file is its Chart.yaml.
	rendered *manifest.Set
}

// walk reads the clusters of some entries, apart from those that another one leads to.
func (s *search) walk(entries []entry) {
	for _, e := range entries {
		e.files = slices.DeleteFunc(slices.Clone(e.files), s.covered.has)
		if len(e.files) == 0 || !e.isStrict && !slices.ContainsFunc(e.files, s.leadsAnywhere) {
			continue
		}
		c := s.readCluster(e)
		s.clusters = append(s.clusters, c)
		maps.Copy(s.covered.files, c.read.files)
		maps.Copy(s.covered.trees, c.read.trees)
		for file := range c.read.files {
			if earlier := s.entered[file]; earlier != nil {
				earlier.noteReachedFromElsewhere(file)
			}
		}
		for _, file := range e.files {
			s.entered[file] = c
			s.covered.files[file] = true
		}
	}
}

// leadsAnywhere reports whether a file has a declaration, or is a kustomization that leads to one.
func (s *search) leadsAnywhere(file string) bool { return slices.ContainsFunc(reach(file), s.declares) }

// walkFlux reads all of the repository's Flux Kustomizations, since any of them may point at the named paths.
func (s *search) walkFlux() {
	var entries []entry
	for _, dir := range append([]string{s.root}, s.paths...) {
		switch {
		case isFolder(dir):
			entries = append(entries, s.entriesIn(dir, s.leadsToFlux)...)
		case s.leadsToFlux(dir) && !slices.ContainsFunc(entries, func(e entry) bool { return e.reaches(dir) }):
			entries = append(entries, entry{path: dir, files: []string{dir}, isStrict: true})
		}
	}
	s.walk(s.rootsFirst(entries))
}

func (e entry) reaches(file string) bool {
	return slices.ContainsFunc(e.files, func(own string) bool { return slices.Contains(reach(own), file) })
}

// otherEntries returns the entries of a named path that have HelmReleases or Applications. Those of Argo CD come first,
// since they may lead to the others.
func (s *search) otherEntries(path string) []entry {
	if !isFolder(path) && !gitops.InspectFile(path).DeclaresReleases {
		return nil
	}
	if !isFolder(path) {
		return []entry{{path: path, files: []string{path}, isStrict: true}}
	}
	isArgoCD := func(file string) bool {
		return s.declaresKind(file, kube.Application) || s.declaresKind(file, kube.ApplicationSet)
	}
	return append(s.rootsFirst(s.entriesIn(path, isArgoCD)), s.entriesIn(path, s.declares)...)
}

// entryOfTheRest returns one entry with the files of the named paths that no Flux Kustomization has led to, or none.
func (s *search) entryOfTheRest() []entry {
	rest := entry{path: s.paths[0], isStrict: true}
	for _, path := range s.paths {
		files := listManifests(path)
		if slices.ContainsFunc(files, s.covered.has) { // any other file beside them may be a chart's
			files = slices.DeleteFunc(files, func(file string) bool { return !s.leadsAnywhere(file) })
		}
		rest.files = append(rest.files, files...)
	}
	return []entry{rest}
}

// entriesIn returns the entries below a folder that lead to a wanted file: each kustomization that no other one lists, and
// the loose files of each folder.
func (s *search) entriesIn(dir string, wanted func(file string) bool) []entry {
	t := s.treeOf(dir)
	var entries []entry
	for _, k := range t.kustomizations {
		folder := filepath.Dir(k.File)
		isTop := !t.listed[k.File] && !k.IsComponent && !s.isSwitchedOff(folder, dir)
		if isTop && slices.ContainsFunc(reach(k.File), wanted) {
			entries = append(entries, entry{path: folder, files: []string{k.File}})
		}
	}
	byFolder := map[string][]string{}
	for _, file := range t.files {
		if !t.listed[file] {
			byFolder[filepath.Dir(file)] = append(byFolder[filepath.Dir(file)], file)
		}
	}
	for _, folder := range slices.Sorted(maps.Keys(byFolder)) {
		files := byFolder[folder]
		if own := build.KustomizationIn(folder); own != "" {
			// A Flux Kustomization may lie in the folder that it points at. Any other unlisted file is switched off.
			listsOthers := slices.ContainsFunc(reach(own), s.leadsToFlux)
			files = slices.DeleteFunc(files, func(file string) bool { return listsOthers || !s.leadsToFlux(file) })
		}
		if slices.ContainsFunc(files, wanted) && !s.isSwitchedOff(folder, dir) {
			entries = append(entries, s.splitByCluster(entry{path: folder, files: files})...)
		}
	}
	return entries
}

// isSwitchedOff reports whether a folder lies below a kustomization within top, which then decides whether it is applied.
// A kustomization above a path that the user has named decides nothing.
func (s *search) isSwitchedOff(folder, top string) bool {
	for dir := folder; dir != top && gitops.IsWithin(dir, top); {
		dir = filepath.Dir(dir)
		isAboveNamed := slices.ContainsFunc(s.paths, func(path string) bool { return path != dir && gitops.IsWithin(path, dir) })
		if !isAboveNamed && build.KustomizationIn(dir) != "" {
			return true
		}
	}
	return false
}

// splitByCluster makes each file of declarations an entry of its own if two of them declare the same object, as
// production.yaml and staging.yaml do.
func (s *search) splitByCluster(e entry) []entry {
	declaredIn := map[gitops.ID]string{}
	var split []entry
	clash := false
	for _, file := range e.files {
		for _, u := range s.inspect(file).Declarations {
			id := gitops.IDOf(u)
			clash = clash || cmp.Or(declaredIn[id], file) != file
			declaredIn[id] = file
		}
		split = append(split, entry{path: file, files: []string{file}})
	}
	if clash {
		return split
	}
	return []entry{e}
}

// rootsFirst sorts entries so that those come last which lie in a folder that another one points at. That only saves work:
// an entry that a later one leads to is dropped all the same.
func (s *search) rootsFirst(entries []entry) []entry {
	pointedAtBy := map[string][]string{}
	for _, e := range entries {
		for _, dir := range s.foldersPointedAt(e) {
			pointedAtBy[dir] = append(pointedAtBy[dir], e.path)
		}
	}
	rank := map[string]int{}
	for _, e := range entries {
		rank[e.path] = strings.Count(e.path, string(filepath.Separator))
		for dir := e.path; gitops.IsWithin(dir, s.root) && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
			if slices.ContainsFunc(pointedAtBy[dir], func(other string) bool { return other != e.path }) {
				rank[e.path] += len(dir) * 1000
			}
		}
	}
	slices.SortStableFunc(entries, func(a, b entry) int { return cmp.Compare(rank[a.path], rank[b.path]) })
	return entries
}

// foldersPointedAt returns the folders that an entry's declarations name, as they are written.
func (s *search) foldersPointedAt(e entry) []string {
	var dirs []string
	for _, own := range e.files {
		for _, file := range reach(own) {
			for _, u := range s.inspect(file).Declarations {
				if path := cmp.Or(kube.Field(u, "spec", "path"), kube.Field(u, "spec", "source", "path")); path != "" {
					dirs = append(dirs, filepath.Join(s.root, path))
				}
			}
		}
	}
	return dirs
}

// looseFiles returns the files below the named folders that no entry and no kustomization has.
func (s *search) looseFiles() []string {
	var files []string
	for _, path := range s.paths {
		if !isFolder(path) {
			continue
		}
		t := s.treeOf(path)
		for _, file := range t.files {
			if !t.listed[file] && !s.covered.has(file) && build.KustomizationIn(filepath.Dir(file)) == "" {
				files = append(files, file)
			}
		}
	}
	return files
}

// unreachedFiles returns the files below the named folder that declare releases and that nothing has led to. A patch does
// not count.
func (s *search) unreachedFiles() []string {
	if !isFolder(s.paths[0]) {
		return nil
	}
	t := s.treeOf(s.paths[0])
	patches := map[string]bool{}
	for _, k := range t.kustomizations {
		for _, file := range k.Settings {
			patches[file] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(t.files), func(file string) bool {
		return s.covered.has(file) || patches[file] || !s.declares(file)
	})
}
