package judge

import (
	"cmp"
	"slices"

	"github.com/lifecycle/lifecycle/internal/judge/finding"
)

// findingList holds the findings of a scenario. It leaves out those that a probe only repeats.
type findingList struct {
	drafts []*finding.Draft
	// byID indexes drafts, in the order in which they were added.
	byID map[ID][]*finding.Draft
}

// add adds the findings of one release in one lifecycle, except those that repeat an earlier finding.
func (l *findingList) add(drafts []*finding.Draft) {
	originals := map[*finding.Draft]*finding.Draft{}
	for _, draft := range drafts {
		originals[draft] = l.originalOf(draft)
	}
	if l.byID == nil {
		l.byID = map[ID][]*finding.Draft{}
	}
	for _, draft := range drafts {
		if originals[draft] != nil {
			continue
		}
		draft.Cause = cmp.Or(originals[draft.Cause], draft.Cause)
		l.drafts = append(l.drafts, draft)
		l.byID[draft.ID] = append(l.byID[draft.ID], draft)
	}
}

// originalOf returns the earlier finding that a draft repeats, or nil. A draft is not a repeat if it is more severe than the
// earlier finding, or if only the earlier one is allowed. But if the scenario expects the earlier finding, it always is.
func (l *findingList) originalOf(draft *finding.Draft) *finding.Draft {
	for _, earlier := range slices.Backward(l.byID[draft.ID]) {
		if earlier.Key() != draft.Key() {
			continue
		}
		countsMore := draft.EffectiveRank() > earlier.EffectiveRank()
		moreSevere := draft.Allowed == "" && draft.Severity.Rank() > earlier.Severity.Rank()
		if earlier.Expected || !countsMore && !moreSevere {
			return earlier
		}
		return nil
	}
	return nil
}

// withoutReportedParts narrows a draft that sums up several faults to those that no earlier
// lifecycle has shown. Otherwise an "expect" entry for a known fault would also accept the new ones.
// If none is new, the draft gets the detail of the finding that it repeats.
func (l *findingList) withoutReportedParts(draft *finding.Draft) *finding.Draft {
	var reported []string
	var overlapping *finding.Draft
	for _, earlier := range l.byID[draft.ID] {
		if earlier.Severity == Note {
			continue
		}
		reported = append(reported, earlier.Parts...)
		if slices.ContainsFunc(earlier.Parts, func(part string) bool { return slices.Contains(draft.Parts, part) }) {
			overlapping = cmp.Or(overlapping, earlier)
		}
	}
	if len(reported) == 0 || draft.Without == nil {
		return draft
	}
	if rest := draft.Without(reported); rest != nil {
		rest.Identify(draft.Check, draft.JudgedRelease)
		return rest
	}
	if overlapping != nil {
		draft.Detail = overlapping.Detail
	}
	return draft
}
