package causes

import (
	"github.com/lifecycle/lifecycle/internal/judge/finding"
	"github.com/lifecycle/lifecycle/internal/model/catalog"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// suspectRequiredOperators names each denied request of an operator under "requires" as a possible cause of every fault of the
// release that may come from waiting for that operator's work.
func suspectRequiredOperators(rel *index.Release, drafts []*finding.Draft) {
	for _, denial := range drafts {
		if denial.Release == rel {
			continue
		}
		for _, draft := range drafts {
			mayHaveWaited := draft.Phase != nil || draft.Survivor != nil || draft.Awaited != nil || draft.HasRole(catalog.FailedHook)
			if draft.Release == rel && mayHaveWaited && !draft.ProvenByManifests {
				draft.Suspect(denial.Object, catalog.DeniedRequest)
			}
		}
	}
}

// explainWrongOrder rewrites the advice for what the wrong-order probe shows. The wrong order is the
// user's mistake, and so only a warning, unless the installer itself removes releases in any order.
func explainWrongOrder(rel *index.Release, drafts []*finding.Draft) {
	if rel.Probe != record.ProbeWrongOrder {
		return
	}
	traits := rel.Environment.Traits
	for _, draft := range drafts {
		draft.AddFact("the releases were uninstalled in the order of their install")
		if traits.Reconciles && !traits.OrdersRemovals {
			draft.AddFact("%s may do just that: it keeps to dependsOn only for installs and upgrades", traits.Title)
		} else if draft.Severity == finding.Error {
			draft.Severity = finding.Warning
		}
		draft.Advise("Uninstall the releases in reverse, each once the one before is gone. To be safe from the wrong order, " +
			"have an operator's chart delete its custom resources in a `pre-delete` hook, " +
			"and give each hook a ServiceAccount from its own chart.")
	}
}
