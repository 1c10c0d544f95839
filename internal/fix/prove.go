package fix

import (
	"context"
	"slices"

	"github.com/lifecycle/lifecycle/internal/fix/proof"
	"github.com/lifecycle/lifecycle/internal/report"
	"github.com/lifecycle/lifecycle/internal/text/prose"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// whyRejected checks the recordings of a trial in which the repaired problems are gone, for harm that the edits did. It returns
// the reason why the edits must be reverted, as a clause for a message, or "" if they may stay.
func (s *search) whyRejected(ctx context.Context, t *trial, repaired []problem) string {
	if unchecked := t.newlyUnchecked(s.best); unchecked != "" {
		return "it left something unchecked: " + prose.Clause(unchecked)
	}
	for i, outcome := range t.outcomes {
		before := s.best.outcomes[i].Recording
		if outcome.Recording == nil || before == nil {
			continue
		}
		if untested := untestedIn(outcome, before, repaired); untested != nil {
			return "the edited chart did not run with " + untested.Values.String()
		}
		harm := proof.OfNewRun(before, outcome.Recording)
		if harm != nil && !harm.DestroysData {
			return harm.What
		}
		if harm != nil && !s.DestroyData {
			return harm.What + "; pass --destroy-data if that is meant"
		}
		seen := proof.OfRepairProbe(outcome.Recording, objectsOf(repaired))
		if seen.Failure != nil {
			return seen.Failure.What
		}
		for _, loss := range seen.Losses {
			if !slices.Contains(s.lossesWithoutEdits(ctx, i), loss) {
				return loss.What
			}
		}
	}
	return ""
}

// untestedIn returns a problem of a variant that may be gone only because that variant no longer ran, or no longer renders.
func untestedIn(outcome report.Scenario, before *record.Recording, repaired []problem) *problem {
	for _, p := range repaired {
		if p.scenario != outcome.Name || len(p.Values) == 0 {
			continue
		}
		hasItsValues := func(lifecycle *record.Recording) bool { return lifecycle.Settings.Contains(p.Values) }
		if p.Where.Lifecycle > 0 && !slices.ContainsFunc(outcome.Recording.Lifecycles(), hasItsValues) {
			return &p
		}
		if rendersFrom(before.Search, p.Source.File) && !rendersFrom(outcome.Recording.Search, p.Source.File) {
			return &p
		}
	}
	return nil
}

// rendersFrom reports whether any render of a search has an object from a file.
func rendersFrom(searched *record.Search, file string) bool {
	if searched == nil {
		return false
	}
	isIt := func(m record.Manifest) bool { return m.Source.File == file }
	return slices.ContainsFunc(searched.Base.Manifests, isIt) ||
		slices.ContainsFunc(searched.Variants, func(v record.Variant) bool { return slices.ContainsFunc(v.Changed, isIt) })
}

// lossesWithoutEdits returns what an upgrade loses even with the unedited chart, according to the repair probe. scenario is an
// index into s.scenarios. Some charts change a password at every upgrade, and that is no reason to refuse an edit elsewhere.
func (s *search) lossesWithoutEdits(ctx context.Context, scenario int) []proof.Harm {
	if s.control == nil {
		s.Say("checking what an upgrade does without the edits")
		s.control = s.try(ctx, s.original, func(dir string) bool { return dir != "" })
	}
	if recording := s.control.outcomes[scenario].Recording; recording != nil {
		return proof.OfRepairProbe(recording, nil).Losses
	}
	return nil
}

func objectsOf(problems []problem) (objects []record.Ref) {
	for _, p := range problems {
		objects = append(objects, p.Object)
	}
	return objects
}
