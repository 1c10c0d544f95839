package judge

import (
	"cmp"
	"slices"

	"github.com/lifecycle/lifecycle/internal/judge/finding"
	"github.com/lifecycle/lifecycle/internal/model/catalog"
	"github.com/lifecycle/lifecycle/internal/model/kube"
)

// readingOrder sorts findings for a report: the most severe cause first, and each cause's consequences right after it.
func readingOrder(drafts []*finding.Draft) []*finding.Draft {
	// consequences maps a finding to those that it caused. The key nil holds the findings that have no cause.
	consequences := map[*finding.Draft][]*finding.Draft{}
	for _, draft := range drafts {
		consequences[draft.Cause] = append(consequences[draft.Cause], draft)
	}
	checkOrder := map[string]int{}
	for i, row := range catalog.Checks {
		checkOrder[row.Name] = i
	}
	// What went wrong in the run matters more to the reader than what only might go wrong.
	position := func(draft *finding.Draft) int {
		if draft.ProvenByManifests && len(consequences[draft]) == 0 {
			return len(catalog.Checks) + checkOrder[draft.Check.Name]
		}
		return checkOrder[draft.Check.Name]
	}
	worst := worstSeverities(drafts)
	compare := func(a, b *finding.Draft) int {
		return cmp.Or(
			cmp.Compare(worst[b], worst[a]),
			cmp.Compare(position(a), position(b)),
			cmp.Compare(a.Message(), b.Message()),
			kube.CompareRefs(a.Object, b.Object),
		)
	}

	var sorted []*finding.Draft
	var addConsequencesOf func(cause *finding.Draft)
	addConsequencesOf = func(cause *finding.Draft) {
		slices.SortStableFunc(consequences[cause], compare)
		for _, draft := range consequences[cause] {
			sorted = append(sorted, draft)
			addConsequencesOf(draft)
		}
	}
	addConsequencesOf(nil)
	return sorted
}

// worstSeverities returns, for each finding, the highest rank of severity among it and its consequences.
// A finding that the scenario allows does not count.
func worstSeverities(drafts []*finding.Draft) map[*finding.Draft]int {
	worst := map[*finding.Draft]int{}
	for _, draft := range drafts {
		if draft.Allowed != "" {
			continue
		}
		for cause := draft; cause != nil; cause = cause.Cause {
			worst[cause] = max(worst[cause], draft.Severity.Rank())
		}
	}
	return worst
}
