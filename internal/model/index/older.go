package index

import (
	"cmp"
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/internal/model/catalog"
	"github.com/lifecycle/lifecycle/internal/sys/ordered"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// completed returns a copy of a recording with the facts that the first release
// did not record. Nothing else infers them from names or from prose.
func completed(older *record.Recording) *record.Recording {
	rec := *older
	env := &rec.Environment
	if env.Traits.Title == "" {
		env.Traits = cmp.Or(catalog.Installers[cmp.Or(env.Installer, catalog.Helm)], catalog.Installers[catalog.Apply])
	}
	if env.Capabilities.Known {
		return &rec
	}
	env.Capabilities = record.Capabilities{
		Known: true, ServiceNetwork: env.Cluster != "embedded", RoomyNodes: env.Cluster == "embedded", Disposable: env.Cluster != "existing",
	}
	env.DiskFull = true // nobody looked, so a log that says so is believed
	rec.Gaps = slices.Clone(rec.Gaps)
	for i, gap := range rec.Gaps {
		if gap.Kind == "" && strings.Contains(gap.Message, "stand-in") {
			rec.Gaps[i].Kind = record.GapStandIn
		}
	}
	rec.RandomNamespaces = nil
	for _, release := range append([]record.Release{rec.Release}, rec.Neighbours...) {
		for _, namespace := range []string{release.Namespace, release.ContextNamespace} {
			// One that is named after the release, as in "-n shop", is evidently the user's.
			if !strings.Contains(rec.Release.Name, namespace) && !strings.Contains(rec.Release.Chart, namespace) {
				rec.RandomNamespaces = ordered.Add(rec.RandomNamespaces, namespace)
			}
		}
	}
	return &rec
}

// Random returns the namespaces whose names were made up for a lifecycle.
func Random(rec *record.Recording) []string { return completed(rec).RandomNamespaces }
