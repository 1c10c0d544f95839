package index

import (
	"cmp"
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/internal/model/catalog"
	"github.com/lifecycle/lifecycle/internal/sys/ordered"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// withMissingFacts returns a copy of a recording, with the facts filled in that the first version of this tool did not
// record. It is the only code that infers those facts from names or from messages.
func withMissingFacts(older *record.Recording) *record.Recording {
	rec := *older
	env := &rec.Environment
	if env.Traits.Title == "" {
		env.Traits = cmp.Or(catalog.Installers[cmp.Or(env.Installer, catalog.Helm)], catalog.Installers[catalog.Apply])
	}
	if env.Capabilities.Known {
		return &rec
	}
	env.Capabilities = record.Capabilities{
		Known:          true,
		ServiceNetwork: env.Cluster != "embedded",
		RoomyNodes:     env.Cluster == "embedded",
		Disposable:     env.Cluster != "existing",
	}
	env.DiskFull = true // The disk was not measured, so a log that says it is full is believed.
	rec.Gaps = slices.Clone(rec.Gaps)
	for i, gap := range rec.Gaps {
		if gap.Kind == "" && strings.Contains(gap.Message, "stand-in") {
			rec.Gaps[i].Kind = record.GapStandIn
		}
	}
	rec.RandomNamespaces = nil
	for _, release := range append([]record.Release{rec.Release}, rec.Neighbours...) {
		for _, namespace := range []string{release.Namespace, release.ContextNamespace} {
			// A namespace that is named after the release or the chart, as in "-n shop", was chosen by the user.
			if !strings.Contains(rec.Release.Name, namespace) && !strings.Contains(rec.Release.Chart, namespace) {
				rec.RandomNamespaces = ordered.Add(rec.RandomNamespaces, namespace)
			}
		}
	}
	return &rec
}

// RandomNamespaces returns the namespaces whose names the harness generated for a lifecycle.
func RandomNamespaces(rec *record.Recording) []string { return withMissingFacts(rec).RandomNamespaces }
