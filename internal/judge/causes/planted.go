package causes

import (
	"cmp"
	"slices"

	"github.com/lifecycle/lifecycle/internal/judge/describe"
	"github.com/lifecycle/lifecycle/internal/judge/finding"
	"github.com/lifecycle/lifecycle/internal/model/catalog"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// explainPlantedObjects adds a remark to each finding that depends on an object which the test made up for a hook to find.
// Such an object has only the fields that the hook searched by, and the hook might succeed on a real one. So a hook that
// merely fails on it gets a warning instead of an error.
func explainPlantedObjects(rel *index.Release, drafts []*finding.Draft) {
	isGuess := func(o *index.Object) bool { return o.Fate == record.FateAny }
	if len(rel.Planted) == 0 && !slices.ContainsFunc(rel.Objects.All, isGuess) {
		return
	}
	for _, draft := range drafts {
		madeUp := rel.MadeUpObjectsQueriedBy(cmp.Or(draft.Culprit, draft.Object))
		if len(madeUp) == 0 {
			continue
		}
		draft.AddFact("this rests on a guess: %s stood in for what it looks for", describe.Objects(madeUp))
		isFailure := draft.HasRole(catalog.FailedHook | catalog.LoggedError | catalog.FailedPhase)
		if isFailure && draft.Severity == finding.Error && !failsOnAnyObject(draft.Object, drafts) {
			draft.Severity = finding.Warning
			draft.AddFact("only a warning, since a real one has more fields")
		}
	}
}

// failsOnAnyObject reports whether a hook has a fault that a real object would show too: a wrong command or a denial.
func failsOnAnyObject(hook record.Ref, drafts []*finding.Draft) bool {
	return slices.ContainsFunc(drafts, func(draft *finding.Draft) bool {
		denied := draft.HasRole(catalog.DeniedRequest) && draft.Severity == finding.Error
		return draft.Object == hook && (draft.ScriptMistake || denied)
	})
}
