// Package chart finds, loads and renders Helm charts. It works in memory, so it never writes into a chart's folder.
package chart

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	"github.com/mitchellh/copystructure"
	helmchart "helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chartutil"
)

// Chart is a loaded chart with all of its dependencies.
type Chart struct {
	// Origin is the chart's path or address as the user gave it, for messages.
	Origin string
	// Dir is the chart's folder. It is empty for a chart that is packaged or remote.
	Dir string

	loaded *helmchart.Chart
	// wholeTexts maps each text that WithoutSchemas has shortened to the one that it came from.
	wholeTexts map[string]string
}

// Name returns the name in Chart.yaml.
func (c *Chart) Name() string { return c.loaded.Name() }

// Version returns the version in Chart.yaml.
func (c *Chart) Version() string { return c.loaded.Metadata.Version }

// KubeVersion returns the chart's constraint on the version of Kubernetes, or "".
func (c *Chart) KubeVersion() string { return c.loaded.Metadata.KubeVersion }

// Helm returns a copy of the chart for the Helm 3 SDK, which changes the charts that it is given.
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

// WithTexts returns a copy of the chart in which some templates and other files, named by their paths within it, have new texts.
func (c *Chart) WithTexts(texts map[string]string) *Chart {
	changed := &Chart{Origin: c.Origin, Dir: c.Dir, loaded: c.Helm()}
	replaceTexts(changed.loaded, "", texts)
	return changed
}

func replaceTexts(c *helmchart.Chart, folder string, texts map[string]string) {
	for _, files := range []*[]*helmchart.File{&c.Templates, &c.Files} {
		*files = slices.Clone(*files)
		for i, file := range *files {
			if text, isNew := texts[folder+file.Name]; isNew {
				(*files)[i] = &helmchart.File{Name: file.Name, Data: []byte(text)}
			}
		}
	}
	for _, dependency := range c.Dependencies() {
		replaceTexts(dependency, folder+"charts/"+dependency.Name()+"/", texts)
	}
}

// CopyValues returns a deep copy of a chart's values. The copy is never nil.
func CopyValues(values map[string]any) map[string]any {
	if values == nil {
		return map[string]any{}
	}
	return deepCopy(values)
}

func deepCopy[T any](value T) T { return copystructure.Must(copystructure.Copy(value)).(T) }

// NextVersion returns a copy of the chart in which the patch version of the chart and of each subchart is raised by one.
// newVersions maps each old version to the new one.
func (c *Chart) NextVersion() (next *Chart, newVersions map[string]string) {
	next = &Chart{Origin: c.Origin, Dir: c.Dir, loaded: c.Helm(), wholeTexts: c.wholeTexts}
	newVersions = map[string]string{}
	raiseVersions(next.loaded, newVersions)
	return next, newVersions
}

func raiseVersions(c *helmchart.Chart, newVersions map[string]string) {
	if version, err := semver.NewVersion(c.Metadata.Version); err == nil {
		raised := new(version.IncPatch()).Original()
		newVersions[c.Metadata.Version] = raised
		c.Metadata.Version = raised
	}
	for _, dependency := range c.Dependencies() {
		oldVersion := dependency.Metadata.Version
		raiseVersions(dependency, newVersions)
		// Chart.yaml must ask for the subchart's new version.
		for _, entry := range c.Metadata.Dependencies {
			if entry.Name == dependency.Name() && chartutil.IsCompatibleRange(entry.Version, oldVersion) {
				entry.Version = dependency.Metadata.Version
			}
		}
	}
}

// templateTexts returns the text of each template of a chart and its subcharts, by its path within the chart.
func templateTexts(c *helmchart.Chart) map[string]string {
	texts := map[string]string{}
	for _, template := range c.Templates {
		name := pathWithinChart(path.Join(c.ChartFullPath(), template.Name))
		texts[name] = textOf(template)
	}
	for _, dependency := range c.Dependencies() {
		maps.Copy(texts, templateTexts(dependency))
	}
	return texts
}

func textOf(file *helmchart.File) string { return strings.ReplaceAll(string(file.Data), "\r\n", "\n") }

// pathWithinChart drops the chart's name, with which Helm begins the path of a template.
func pathWithinChart(name string) string {
	_, rest, _ := strings.Cut(name, "/")
	return rest
}
