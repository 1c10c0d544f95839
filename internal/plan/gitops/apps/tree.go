package apps

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/plan/gitops"
	"github.com/lifecycle/lifecycle/internal/plan/gitops/build"
	"github.com/lifecycle/lifecycle/internal/plan/gitops/helmfile"
)

// tree lists what a folder and its subfolders hold, outside charts and the folders of scenario files.
type tree struct {
	// files are the YAML and JSON files, other than kustomizations and helmfiles.
	files          []string
	kustomizations []build.Kustomization
	charts         []string
	// listed holds the files and kustomizations that one of the kustomizations lists.
	listed map[string]bool
}

func (l *Library) treeOf(dir string) *tree {
	if l.trees[dir] == nil {
		if l.trees == nil {
			l.trees = map[string]*tree{}
		}
		t := &tree{listed: map[string]bool{}}
		t.add(dir, map[string]bool{})
		l.trees[dir] = t
	}
	return l.trees[dir]
}

// add reads a folder. It follows symbolic links, and skips what cannot be read.
func (t *tree) add(dir string, visited map[string]bool) {
	dir = resolveLinks(dir)
	isScenario := gitops.Exists(filepath.Join(dir, "scenario.yaml")) || gitops.Exists(filepath.Join(dir, "scenario.yml"))
	if visited[dir] || isScenario {
		return
	}
	visited[dir] = true
	if gitops.IsChart(dir) {
		t.charts = append(t.charts, dir)
		return
	}
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		name := entry.Name()
		switch path := filepath.Join(dir, name); {
		case strings.HasPrefix(name, ".") || strings.HasPrefix(name, "_") || name == "node_modules" || name == "vendor":
		case helmfile.HasName(path):
		case slices.Contains(gitops.KustomizationNames, name):
			k := build.ReadKustomization(path)
			t.kustomizations = append(t.kustomizations, k)
			for _, listed := range slices.Concat(k.Resources, k.Components, k.Settings) {
				t.listed[listed] = true
			}
		case isFolder(path):
			t.add(path, visited)
		case gitops.IsManifestName(path):
			t.files = append(t.files, resolveLinks(path))
		}
	}
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func isKustomization(path string) bool {
	return slices.Contains(gitops.KustomizationNames, filepath.Base(path))
}

// inspect returns what a file declares. A template declares nothing until it is rendered.
func (l *Library) inspect(file string) gitops.Inspection {
	inspection, known := l.inspections[file]
	if known {
		return inspection
	}
	if inspection = gitops.InspectFile(file); inspection.Mistake != nil && gitops.IsTemplate(file) {
		inspection = gitops.Inspection{}
	}
	if l.inspections == nil {
		l.inspections = map[string]gitops.Inspection{}
	}
	l.inspections[file] = inspection
	return inspection
}

func (l *Library) declares(file string) bool { return l.inspect(file).DeclaresReleases }

// declaresKind reports whether a file has an object of a kind, or is broken and mentions the kind's API group.
func (l *Library) declaresKind(file string, kind schema.GroupKind) bool {
	inspection := l.inspect(file)
	if inspection.Mistake != nil {
		return strings.Contains(string(gitops.ReadHead(file)), kind.Group+"/v")
	}
	for _, u := range inspection.Declarations {
		if kube.ObjectKind(u) == kind {
			return true
		}
	}
	return false
}

func (l *Library) leadsToFlux(file string) bool {
	return l.declaresKind(file, gitops.FluxKustomization)
}

// declaresAnything reports whether a path has a declaration or a Flux Kustomization, if it is read as plain manifests are.
func (l *Library) declaresAnything(path string) bool {
	return slices.ContainsFunc(listManifests(path), func(file string) bool {
		return slices.ContainsFunc(reach(file), l.declares) || file == path && gitops.InspectFile(file).DeclaresReleases
	})
}

// listManifests returns the files and the kustomization files that package manifest would read for a path.
func listManifests(path string) []string {
	if !isFolder(path) {
		return []string{path}
	}
	if file := build.KustomizationIn(path); file != "" {
		return []string{file}
	}
	var files []string
	entries, _ := os.ReadDir(path)
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), ".") && (entry.IsDir() || gitops.IsManifestName(entry.Name())) {
			files = append(files, listManifests(filepath.Join(path, entry.Name()))...)
		}
	}
	return files
}

// reach returns a file and, if it is a kustomization, all files of objects and kustomizations that it leads to.
func reach(file string) []string {
	files := []string{file}
	seen := map[string]bool{file: true}
	for i := 0; i < len(files); i++ {
		if !isKustomization(files[i]) {
			continue
		}
		k := build.ReadKustomization(files[i])
		for _, listed := range slices.Concat(k.Resources, k.Components) {
			if !seen[listed] {
				seen[listed] = true
				files = append(files, listed)
			}
		}
	}
	return files
}

// coverage is a set of files, and of folders with all that is below them.
type coverage struct{ files, trees map[string]bool }

func newCoverage() coverage { return coverage{map[string]bool{}, map[string]bool{}} }

func (c coverage) addFiles(files []string) {
	for _, file := range files {
		c.files[file] = true
	}
}

func (c coverage) has(file string) bool {
	if c.files[file] {
		return true
	}
	for dir := filepath.Dir(file); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if c.trees[dir] {
			return true
		}
	}
	return false
}
