package chart

import (
	"slices"

	helmchart "helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chartutil"
	"helm.sh/helm/v3/pkg/engine"

	"github.com/lifecycle/lifecycle/internal/plan/manifest"
)

// RenderOffline renders a release without a cluster, as if the given APIs were served besides the built-in ones.
// It is meant for many renders that are only read: the keys and the password hashes in them are of the cheapest sort.
func (r Release) RenderOffline(kubernetes string, apis []string) (*manifest.Set, error) {
	execute := engine.Render
	if r.callsSlowFunctions() {
		execute = executeWithQuickKeys
	}
	return r.render(kubernetes, slices.Concat(chartutil.DefaultVersionSet, apis), execute)
}

// Switchable is a release with all of its subcharts, whether their conditions and tags enable them or not.
type Switchable struct {
	// Chart has each subchart under its alias.
	Chart *helmchart.Chart
	// Values are the release's values on top of the defaults of all charts.
	Values map[string]any
	// Entries holds, for each subchart that Chart.yaml lists, its entry there.
	Entries map[*helmchart.Chart]helmchart.Dependency
}

// WithAllSubcharts resolves a release as if all of its subcharts were enabled.
func (r Release) WithAllSubcharts() (*Switchable, error) {
	c := r.Helm()
	declared := map[*helmchart.Dependency]helmchart.Dependency{}
	visitCharts(c, func(c *helmchart.Chart) {
		for _, entry := range c.Metadata.Dependencies {
			declared[entry] = *entry
			entry.Condition = ""
			entry.Tags = nil
		}
	})
	if err := chartutil.ProcessDependenciesWithMerge(c, CopyValues(r.Values)); err != nil {
		return nil, r.renderError(err)
	}
	values, err := chartutil.CoalesceValues(c, r.Values)
	if err != nil {
		return nil, r.renderError(err)
	}
	all := &Switchable{Chart: c, Values: values, Entries: map[*helmchart.Chart]helmchart.Dependency{}}
	visitCharts(c, func(c *helmchart.Chart) {
		for _, subchart := range c.Dependencies() {
			isItsEntry := func(entry *helmchart.Dependency) bool { return entry.Name == subchart.Name() }
			if at := slices.IndexFunc(c.Metadata.Dependencies, isItsEntry); at >= 0 {
				all.Entries[subchart] = declared[c.Metadata.Dependencies[at]]
			}
		}
	})
	return all, nil
}

func visitCharts(c *helmchart.Chart, visit func(*helmchart.Chart)) {
	visit(c)
	for _, subchart := range c.Dependencies() {
		visitCharts(subchart, visit)
	}
}

// APIsOfCRDs returns what the crds/ folders of a rendered release, which may be nil, add to .Capabilities.APIVersions.
func APIsOfCRDs(set *manifest.Set) []string {
	if set == nil {
		return nil
	}
	var apis []string
	for _, doc := range set.Docs {
		if doc.FromCRDs {
			apis = append(apis, apisDefinedBy([]manifest.Doc{doc})...)
		}
	}
	return apis
}
