package gaps

import (
	"github.com/lifecycle/lifecycle/internal/judge/analysis"
	"github.com/lifecycle/lifecycle/internal/judge/finding"
	"github.com/lifecycle/lifecycle/internal/model/catalog"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/text/prose"
)

// setUpGaps returns a gap for each finding that may come from how the test is set up, and not from the chart. Such a gap is
// listed only if the finding would fail the scenario.
func setUpGaps(rel *index.Release, drafts []*finding.Draft) []*Gap {
	var all []*Gap
	for _, draft := range drafts {
		var gap *Gap
		switch missing := draft.UsersToCreate; {
		case missing != nil:
			gap = newGap(catalog.NeedsSetUp, *missing, "The chart leaves %s to its user, or to another chart. "+
				"Add `%s` to .lifecycle.yaml.", missing, analysis.EntryThatCreates(rel, *missing))
		case draft.MeantForNamespace != "":
			gap = newGap(catalog.NeedsSetUp, draft.Object, "The chart's values expect the release in namespace %[1]s. "+
				"Add `namespace: %[1]s` to .lifecycle.yaml.", draft.MeantForNamespace)
		case len(draft.StandInGroups) > 0 && draft.Severity == finding.Error:
			gap = newGap(catalog.NoOperatorBehindStandIn, draft.Object, "%s renders only because the test cluster has a stand-in "+
				"for %s. Add the real CRDs with `%s` to .lifecycle.yaml, or go without with `standInCRDs: false`.",
				draft.Object, prose.List(draft.StandInGroups, "and"), analysis.RequiresEntry)
		default:
			continue
		}
		gap.hidden = true
		gap.mayCause = func(other *finding.Draft) bool { return other == draft }
		all = append(all, gap)
	}
	return all
}
