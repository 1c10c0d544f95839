package chart

import (
	"fmt"
	"log"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	helmchart "helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chart/loader"
	"helm.sh/helm/v3/pkg/chartutil"

	"github.com/lifecycle/lifecycle/internal/sys/download"
	"github.com/lifecycle/lifecycle/internal/sys/userfile"
)

// Source says where a chart is.
type Source struct {
	// Ref is a folder, a .tgz file, an oci:// or https:// address, a name in
	// Repo, or "repository/name" from the user's Helm repositories.
	Ref     string
	Repo    string
	Version string
}

// Load reads a chart from a folder, an archive, a repository or a registry, and adds the dependencies that its charts/
// folder lacks.
func Load(source Source) (*Chart, error) { return LoadEdited(source, nil) }

// LoadEdited is like Load, but the overlay replaces files of the chart's folder and adds new ones.
func LoadEdited(source Source, overlay userfile.Overlay) (*Chart, error) {
	c := &Chart{Origin: userfile.Display(source.Ref)}
	info, statErr := os.Stat(source.Ref)
	var err error
	switch {
	case statErr == nil && source.Repo == "":
		if info.IsDir() {
			c.Dir = source.Ref
		}
		c.loaded, err = loadLocal(source.Ref, nil, overlay)
	case filepath.IsAbs(source.Ref):
		return nil, statErr
	default:
		c.loaded, err = fetch(source)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", c.Origin, err)
	}
	if c.loaded.Metadata.Type == "library" {
		return nil, fmt.Errorf("%s: a library chart cannot be installed", c.Origin)
	}
	if download.Offline() {
		visitCharts(c.loaded, dropRemoteSchema)
	}
	return c, nil
}

var remoteReference = regexp.MustCompile(`"\$ref"\s*:\s*"https?:`)

// dropRemoteSchema removes a chart's values.schema.json if Helm would download a part of it.
func dropRemoteSchema(c *helmchart.Chart) {
	if remoteReference.Match(c.Schema) {
		c.Schema = nil
		if _, said := saidOfSchema.LoadOrStore(c.Name(), true); !said {
			log.Printf("%s: the values are not checked against values.schema.json, which refers to the network", c.Name())
		}
	}
}

// saidOfSchema holds the names of the charts that dropRemoteSchema has told the user about, since a chart is loaded often.
var saidOfSchema sync.Map

// loadLocal loads the chart at a path. The paths in parents are those of the charts that depend on it, to detect a cycle.
func loadLocal(path string, parents []string, overlay userfile.Overlay) (*helmchart.Chart, error) {
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return nil, err
	}
	if slices.Contains(parents, path) {
		return nil, fmt.Errorf("%s depends on itself", path)
	}
	c, err := loader.Load(path)
	if err == nil && len(overlay) > 0 {
		c, err = withOverlay(c, path, overlay)
	}
	if err != nil {
		return nil, err
	}
	return c, addMissingDependencies(c, path, append(parents, path))
}

// withOverlay loads a chart again from its files, after replacing or adding the files that the overlay has.
func withOverlay(c *helmchart.Chart, dir string, overlay userfile.Overlay) (*helmchart.Chart, error) {
	var files []*loader.BufferedFile
	for _, file := range c.Raw {
		if text, ok := overlay.Lookup(filepath.Join(dir, file.Name)); ok {
			file.Data = []byte(text)
		}
		files = append(files, &loader.BufferedFile{Name: file.Name, Data: file.Data})
	}
	for _, path := range slices.Sorted(maps.Keys(overlay)) {
		name, err := filepath.Rel(dir, path)
		if err != nil || !filepath.IsLocal(name) {
			continue
		}
		if _, err := os.Lstat(path); err != nil { // the file is new
			files = append(files, &loader.BufferedFile{Name: filepath.ToSlash(name), Data: []byte(overlay[path])})
		}
	}
	return loader.LoadFiles(files)
}

// addMissingDependencies does in memory what "helm dependency build" would do for the chart in dir.
func addMissingDependencies(c *helmchart.Chart, dir string, parents []string) error {
	for _, entry := range c.Metadata.Dependencies {
		if slices.ContainsFunc(c.Dependencies(), func(subchart *helmchart.Chart) bool { return satisfies(subchart, entry) }) {
			continue
		}
		dependency, err := loadDependency(c, entry, dir, parents)
		if err == nil && entry.Alias != "" && !satisfies(dependency, entry) { // Helm would drop the alias silently
			err = fmt.Errorf("its alias %s wants version %s, but it is %s %s",
				entry.Alias, entry.Version, dependency.Name(), dependency.Metadata.Version)
		}
		if err != nil {
			return fmt.Errorf("dependency %s in Chart.yaml: %w", entry.Name, err)
		}
		// An outdated copy in charts/ is dropped, since Helm would install it as well.
		kept := slices.DeleteFunc(slices.Clone(c.Dependencies()), func(subchart *helmchart.Chart) bool {
			return subchart.Name() == entry.Name && !satisfiesAny(subchart, c.Metadata.Dependencies)
		})
		c.SetDependencies(append(kept, dependency)...)
	}
	return nil
}

// satisfies reports whether a chart is what an entry of Chart.yaml asks for. If the entry has no repository, any version is
// accepted, since no other can be fetched.
func satisfies(c *helmchart.Chart, entry *helmchart.Dependency) bool {
	if c.Name() != entry.Name {
		return false
	}
	return entry.Version == "" || entry.Repository == "" || chartutil.IsCompatibleRange(entry.Version, c.Metadata.Version)
}

func satisfiesAny(c *helmchart.Chart, entries []*helmchart.Dependency) bool {
	return slices.ContainsFunc(entries, func(entry *helmchart.Dependency) bool { return satisfies(c, entry) })
}

func loadDependency(c *helmchart.Chart, entry *helmchart.Dependency, dir string, parents []string) (*helmchart.Chart, error) {
	if path, isLocal := strings.CutPrefix(entry.Repository, "file://"); isLocal {
		if !filepath.IsAbs(path) {
			path = filepath.Join(dir, path)
		}
		return loadLocal(path, parents, nil)
	}
	if entry.Repository == "" {
		return nil, fmt.Errorf("it has no repository, and charts/%s is missing", entry.Name)
	}
	return fetch(Source{Ref: entry.Name, Repo: entry.Repository, Version: lockedVersion(c, entry)})
}

// lockedVersion returns the version of a dependency in Chart.lock if that still fits Chart.yaml, or else Chart.yaml's.
func lockedVersion(c *helmchart.Chart, entry *helmchart.Dependency) string {
	if c.Lock == nil {
		return entry.Version
	}
	for _, locked := range c.Lock.Dependencies {
		if locked != nil && locked.Name == entry.Name && chartutil.IsCompatibleRange(entry.Version, locked.Version) {
			return locked.Version
		}
	}
	return entry.Version
}
