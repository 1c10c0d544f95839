// Package chart finds, loads and renders Helm charts. It works in memory, so it
// never writes into a chart's folder.
package chart

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	"github.com/mitchellh/copystructure"
	helmchart "helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chart/loader"
	"helm.sh/helm/v3/pkg/chartutil"

	"github.com/lifecycle/lifecycle/internal/plan/scenario"
	"github.com/lifecycle/lifecycle/internal/sys/userfile"
)

// Chart is a loaded chart with all of its dependencies.
type Chart struct {
	// Origin is how the user named it.
	Origin string
	// Dir is its folder, if it is not packaged.
	Dir string

	loaded *helmchart.Chart
}

// Load reads a chart from a folder, an archive, a repository or a registry, and
// adds the dependencies that its charts/ folder lacks.
func Load(where scenario.Chart) (*Chart, error) { return LoadEdited(where, nil) }

// LoadEdited is Load with other texts for some of a folder's files, and further files.
func LoadEdited(where scenario.Chart, edited userfile.Overlay) (*Chart, error) {
	c := &Chart{Origin: userfile.Display(where.Ref)}
	var err error
	if info, missing := os.Stat(where.Ref); missing == nil && where.Repo == "" {
		if info.IsDir() {
			c.Dir = where.Ref
		}
		c.loaded, err = loadLocal(where.Ref, nil, edited)
	} else if filepath.IsAbs(where.Ref) {
		return nil, missing
	} else {
		c.loaded, err = fetch(where)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", c.Origin, err)
	}
	if c.loaded.Metadata.Type == "library" {
		return nil, fmt.Errorf("%s: a library chart cannot be installed", c.Origin)
	}
	return c, nil
}

// Name returns the name in Chart.yaml.
func (c *Chart) Name() string { return c.loaded.Name() }

// Version returns the version in Chart.yaml.
func (c *Chart) Version() string { return c.loaded.Metadata.Version }

// KubeVersion returns the chart's constraint on Kubernetes, or "".
func (c *Chart) KubeVersion() string { return c.loaded.Metadata.KubeVersion }

// Helm returns a copy for the Helm SDK, which changes the charts that it is given.
func (c *Chart) Helm() *helmchart.Chart { return clone(c.loaded) }

func clone(c *helmchart.Chart) *helmchart.Chart {
	copied := *c
	copied.Metadata = deepCopy(c.Metadata)
	copied.Values = CopyValues(c.Values)
	copied.SetDependencies()
	for _, dependency := range c.Dependencies() {
		copied.AddDependency(clone(dependency))
	}
	return &copied
}

// CopyValues returns a deep copy, never nil, of a chart's values.
func CopyValues(values map[string]any) map[string]any {
	if values == nil {
		return map[string]any{}
	}
	return deepCopy(values)
}

func deepCopy[T any](value T) T { return copystructure.Must(copystructure.Copy(value)).(T) }

// loadLocal loads the chart at path, which the charts in parents depend on.
func loadLocal(path string, parents []string, edited userfile.Overlay) (*helmchart.Chart, error) {
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return nil, err
	}
	if slices.Contains(parents, path) {
		return nil, fmt.Errorf("%s depends on itself", path)
	}
	c, err := loader.Load(path)
	if err == nil && len(edited) > 0 {
		c, err = withEdits(c, path, edited)
	}
	if err != nil {
		return nil, err
	}
	return c, complete(c, path, append(parents, path))
}

func withEdits(c *helmchart.Chart, dir string, edited userfile.Overlay) (*helmchart.Chart, error) {
	var files []*loader.BufferedFile
	for _, file := range c.Raw {
		if text, ok := edited.Lookup(filepath.Join(dir, file.Name)); ok {
			file.Data = []byte(text)
		}
		files = append(files, &loader.BufferedFile{Name: file.Name, Data: file.Data})
	}
	for _, path := range slices.Sorted(maps.Keys(edited)) {
		name, err := filepath.Rel(dir, path)
		if _, absent := os.Lstat(path); err == nil && absent != nil && filepath.IsLocal(name) {
			files = append(files, &loader.BufferedFile{Name: filepath.ToSlash(name), Data: []byte(edited[path])})
		}
	}
	return loader.LoadFiles(files)
}

// complete does for a chart in dir what "helm dependency build" would.
func complete(c *helmchart.Chart, dir string, parents []string) error {
	for _, wanted := range c.Metadata.Dependencies {
		if slices.ContainsFunc(c.Dependencies(), func(d *helmchart.Chart) bool { return serves(d, wanted) }) {
			continue
		}
		dependency, err := loadDependency(c, wanted, dir, parents)
		if err == nil && wanted.Alias != "" && !serves(dependency, wanted) { // Helm would drop the alias in silence
			err = fmt.Errorf("its alias %s wants version %s, but it is %s %s", wanted.Alias, wanted.Version, dependency.Name(), dependency.Metadata.Version)
		}
		if err != nil {
			return fmt.Errorf("dependency %s in Chart.yaml: %w", wanted.Name, err)
		}
		// Helm would install an outdated copy as well.
		kept := slices.DeleteFunc(slices.Clone(c.Dependencies()), func(d *helmchart.Chart) bool {
			return d.Name() == wanted.Name && !slices.ContainsFunc(c.Metadata.Dependencies, func(other *helmchart.Dependency) bool { return serves(d, other) })
		})
		c.SetDependencies(append(kept, dependency)...)
	}
	return nil
}

// serves reports whether a chart is what an entry of Chart.yaml asks for, or all that there can be for it.
func serves(c *helmchart.Chart, wanted *helmchart.Dependency) bool {
	return c.Name() == wanted.Name && (wanted.Version == "" || wanted.Repository == "" || chartutil.IsCompatibleRange(wanted.Version, c.Metadata.Version))
}

func loadDependency(c *helmchart.Chart, wanted *helmchart.Dependency, dir string, parents []string) (*helmchart.Chart, error) {
	if path, ok := strings.CutPrefix(wanted.Repository, "file://"); ok {
		if !filepath.IsAbs(path) {
			path = filepath.Join(dir, path)
		}
		return loadLocal(path, parents, nil)
	}
	if wanted.Repository == "" {
		return nil, fmt.Errorf("it has no repository, and charts/%s is missing", wanted.Name)
	}
	return fetch(scenario.Chart{Ref: wanted.Name, Repo: wanted.Repository, Version: lockedVersion(c, wanted)})
}

// Next returns the chart as its next release would be if nothing else changed, and
// each version in it, its subcharts' too, with the one that takes its place.
func (c *Chart) Next() (next *Chart, versions map[string]string) {
	next, versions = &Chart{Origin: c.Origin, Dir: c.Dir, loaded: c.Helm()}, map[string]string{}
	var raise func(*helmchart.Chart)
	raise = func(c *helmchart.Chart) {
		if v, err := semver.NewVersion(c.Metadata.Version); err == nil {
			versions[c.Metadata.Version] = new(v.IncPatch()).Original()
			c.Metadata.Version = versions[c.Metadata.Version]
		}
		for _, dependency := range c.Dependencies() {
			old := dependency.Metadata.Version
			raise(dependency)
			for _, wanted := range c.Metadata.Dependencies {
				if wanted.Name == dependency.Name() && chartutil.IsCompatibleRange(wanted.Version, old) {
					wanted.Version = dependency.Metadata.Version
				}
			}
		}
	}
	raise(next.loaded)
	return next, versions
}

// AsksCluster reports whether a template calls lookup.
func (c *Chart) AsksCluster() bool { return mayLookUp(templates(c.loaded)) }
