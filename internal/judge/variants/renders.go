// Package variants holds what judging a chart's variants takes besides the checks. A variant is the chart with further values
// on top of the scenario's own. This package rebuilds each variant's render, names the fewest values that show a finding,
// and keeps values that nobody chose from failing the chart.
package variants

import (
	"slices"

	"github.com/lifecycle/lifecycle/pkg/record"
)

// Added returns the objects that a variant renders and the scenario's own values do not.
func Added(search *record.Search, variant record.Variant) map[record.Ref]bool {
	added := map[record.Ref]bool{}
	for _, m := range variant.Changed {
		added[m.Ref] = true
	}
	for _, m := range search.Base.Manifests {
		delete(added, m.Ref)
	}
	return added
}

// Render returns a variant's render as a recording without phases or objects, and the objects that the variant removes.
// rec is the scenario's recording. The zero Variant gives the render with the scenario's own values.
func Render(rec *record.Recording, variant record.Variant) (render *record.Recording, removed []record.Manifest) {
	base := rec.Search.Base
	render = &record.Recording{
		Version:     rec.Version,
		Scenario:    rec.Scenario,
		Settings:    variant.Settings,
		Environment: rec.Environment,
		Kinds:       rec.Kinds,
		Release:     base,
	}
	if base.Installer != "" {
		render.Environment.Installer = base.Installer
		render.Environment.Traits = base.Traits
	}
	if slices.Contains(rec.RandomNamespaces, rec.Release.Namespace) {
		render.RandomNamespaces = []string{base.Namespace, base.ContextNamespace}
	}
	if len(variant.Settings) == 0 {
		return render, nil
	}

	changed := map[record.Ref]bool{}
	for _, m := range variant.Changed {
		changed[m.Ref] = true
	}
	var unchanged []record.Manifest
	for _, m := range base.Manifests {
		if slices.Contains(variant.Removed, m.Ref) {
			removed = append(removed, m)
		} else if !changed[m.Ref] {
			unchanged = append(unchanged, m)
		}
	}
	render.Release.Manifests = slices.Concat(unchanged, variant.Changed)
	render.Release.Dropped = variant.Dropped
	render.Release.NamespacesInValues = variant.NamespacesInValues
	return render, removed
}
