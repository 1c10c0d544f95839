// Package causes says what a finding follows from: another finding, an object that the test created for a hook to find, the
// installer, or the order of the uninstalls.
package causes

import (
	"slices"

	"github.com/lifecycle/lifecycle/internal/judge/analysis"
	"github.com/lifecycle/lifecycle/internal/judge/finding"
	"github.com/lifecycle/lifecycle/internal/model/catalog"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// Explain links the findings of one release in one lifecycle to their causes, and adds to them what the installer and the
// probe contributed. The parameter earlier holds the findings of the scenario's earlier lifecycles.
func Explain(rel *index.Release, drafts, earlier []*finding.Draft) {
	suspectRequiredOperators(rel, drafts)
	suspectHeldObjects(rel, drafts)
	link(rel, drafts, earlier)
	explainPlantedObjects(rel, drafts)
	explainCapabilities(rel, drafts)
	explainSamples(rel, drafts)
	explainRestart(rel, drafts)
	explainInstaller(rel, drafts)
	explainWrongOrder(rel, drafts)
}

// suspectHeldObjects names an object that a running controller does not release as a possible cause of the failure of each hook
// that deleted objects of its kind, and so waited for it.
func suspectHeldObjects(rel *index.Release, drafts []*finding.Draft) {
	for _, held := range drafts {
		if held.Held == nil || held.Held != held.Survivor || rel.Holder(held.Held) == nil {
			continue
		}
		for _, draft := range drafts {
			if draft.Hook != nil && draft.HasRole(catalog.FailedHook|catalog.LoggedError|catalog.FailedUninstall) &&
				analysis.TriedToRemove(rel, draft.Hook, held.Held) {
				draft.Suspect(held.Object, catalog.SurvivingObject)
			}
		}
	}
}

// link sets the Cause of each draft to the finding that matches the first of its Suspects for which there is one.
func link(rel *index.Release, drafts, earlier []*finding.Draft) {
	byObject := map[record.Ref][]*finding.Draft{}
	for _, draft := range drafts {
		byObject[draft.Object] = append(byObject[draft.Object], draft)
	}
	for _, draft := range drafts {
		for _, suspect := range draft.Suspects {
			candidates := byObject[suspect.Object]
			if draft.CauseMayBeEarlier {
				candidates = slices.Concat(candidates, findingsAbout(rel, suspect.Object, earlier))
			}
			draft.Cause = firstPossibleCause(draft, suspect.Role, candidates)
			if draft.Cause != nil {
				break
			}
		}
	}
}

// findingsAbout returns the findings of other lifecycles that are about the same object of the same release.
func findingsAbout(rel *index.Release, object record.Ref, drafts []*finding.Draft) []*finding.Draft {
	release := rel.Portable(rel.Name)
	portable := rel.PortableRef(object)
	var found []*finding.Draft
	for _, draft := range drafts {
		if draft.ID.Release == release && draft.ID.Object == portable {
			found = append(found, draft)
		}
	}
	return found
}

// firstPossibleCause returns the first candidate that has a role and could have caused the effect, or nil.
func firstPossibleCause(effect *finding.Draft, role catalog.Role, candidates []*finding.Draft) *finding.Draft {
	for _, candidate := range candidates {
		isFault := candidate.Severity != finding.Note && !candidate.FollowsFailure
		if candidate.HasRole(role) && isFault && !followsFrom(candidate, effect) {
			return candidate
		}
	}
	return nil
}

// followsFrom reports whether a finding is another finding, or is among its direct or indirect consequences.
func followsFrom(draft, origin *finding.Draft) bool {
	for ; draft != nil; draft = draft.Cause {
		if draft == origin {
			return true
		}
	}
	return false
}
