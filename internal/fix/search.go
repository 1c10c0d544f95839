package fix

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/lifecycle/lifecycle/internal/judge"
	"github.com/lifecycle/lifecycle/internal/judge/remedy/edit"
	"github.com/lifecycle/lifecycle/internal/plan/scenario"
	"github.com/lifecycle/lifecycle/internal/text/prose"
)

// mostSteps bounds a repair in which each edit uncovers the next fault, as each denied request hides the next.
const mostSteps = 30

// search is the repair of the charts that some scenarios share.
type search struct {
	Options
	scenarios []*scenario.Scenario
	// original is the workspace without edits.
	original *workspace
	// first is the trial without edits, and best is the one with all the edits that are proved.
	first, best *trial
	// takenBack says why the edits of a problem did not stay.
	takenBack map[problemKey]string
	// control is the trial that ran the repair probe without edits. It is nil until one is needed.
	control *trial
}

func newSearch(scenarios []*scenario.Scenario, options Options) *search {
	original := newWorkspace(scenarios...)
	original.readAll()
	return &search{Options: options, scenarios: scenarios, original: original, takenBack: map[problemKey]string{}}
}

// try runs the scenarios on a workspace. The repair probe runs for each chart in a folder for which probed returns true.
func (s *search) try(ctx context.Context, w *workspace, probed func(dir string) bool) *trial {
	var edited []*scenario.Scenario
	for _, original := range s.scenarios {
		withEdits := func(p scenario.Package) scenario.Package {
			_, dir := folderOf(original, p)
			p.Edited = w.edited
			p.ProveRepair = probed(dir)
			return p
		}
		changed := *original
		changed.Package = withEdits(original.Package)
		changed.Stack = nil
		for _, p := range original.Stack {
			changed.Stack = append(changed.Stack, withEdits(p))
		}
		edited = append(edited, &changed)
	}
	return newTrial(w, s.Run(ctx, edited))
}

func (s *search) run(ctx context.Context) {
	s.first = s.try(ctx, s.original, func(string) bool { return false })
	s.best = s.first
	// All edits at once usually hold. Where they don't, half as many are tried, until the one that fails is alone.
	for limit := math.MaxInt; ctx.Err() == nil; {
		candidates := s.candidates(s.best, func(p problem) bool { return s.takenBack[p.key()] == "" })
		targets, edited := applyCompatible(s.best.workspace, candidates, limit)
		if len(targets) == 0 {
			return
		}
		next, failure := s.attempt(ctx, targets, edited)
		limit = math.MaxInt
		switch distinct := len(groupByEdits(targets)); {
		case ctx.Err() != nil:
			return
		case failure == "":
			s.best = next
		case distinct > 1:
			limit = distinct / 2
		default:
			for _, p := range targets {
				s.takenBack[p.key()] = "its edit was taken back, since " + failure
			}
		}
	}
}

// candidates returns those of a trial's wanted problems whose edits may be tried.
// One scenario may have found an edit unsafe that another asks for too, and it is then not tried for either.
func (s *search) candidates(t *trial, wanted func(problem) bool) (all []problem) {
	for _, p := range t.problems {
		if wanted(p) && t.whyNotTried(p, s.Options) == "" && !s.isRefusedElsewhere(t, p) {
			all = append(all, p)
		}
	}
	return all
}

func (s *search) isRefusedElsewhere(t *trial, p problem) bool {
	for _, other := range t.problems {
		sameFault := other.Key() == p.Key() && other.Source == p.Source
		if sameFault && (other.Withheld != "" || other.DestroysData && !s.DestroyData) {
			s.takenBack[p.key()] = "in " + other.scenario + ", " + other.whyNotTried(s.Options)
			return true
		}
	}
	return false
}

// applyCompatible makes the edits of as many problems as go together, up to a limit of different edits.
// The other problems wait for a later trial.
func applyCompatible(w *workspace, problems []problem, limit int) (taken []problem, edited *workspace) {
	for _, group := range groupByEdits(problems) {
		made := editsOf(taken)
		next, err := w.with(slices.Concat(made, group[0].edits))
		if err == nil && limit > 0 && !mayAddTwice(made, group[0].edits) {
			taken = append(taken, group...)
			edited = next
			limit--
		}
	}
	return taken, edited
}

// mayAddTwice reports whether two sets of edits add lines in one place that begin alike and go on differently.
// They may then add the same key twice.
func mayAddTwice(a, b []edit.Edit) bool {
	return slices.ContainsFunc(a, func(x edit.Edit) bool {
		return slices.ContainsFunc(b, func(y edit.Edit) bool {
			samePlace := x.File == y.File && x.Line == y.Line
			beginAlike := len(x.New) > 0 && len(y.New) > 0 && x.New[0] == y.New[0]
			return samePlace && beginAlike && !slices.Equal(x.New, y.New)
		})
	})
}

// attempt runs an edited workspace, and goes on to repair what the edits uncover. It succeeds once the
// targets are gone, no new problem is left and the proof holds. Otherwise it returns a clause that says why not.
func (s *search) attempt(ctx context.Context, targets []problem, edited *workspace) (t *trial, failure string) {
	tried := slices.Clone(targets)
	for step := 1; ; step++ {
		s.Say("trying edits for %s", namesOf(targets))
		t = s.try(ctx, edited, func(dir string) bool { return len(edited.editedIn(dir, s.original)) > 0 })
		if ctx.Err() != nil {
			return nil, ""
		}
		remaining := s.remaining(t, tried)
		if len(remaining) == 0 {
			return t, s.prove(ctx, t, tried)
		}
		candidates := s.candidates(t, func(p problem) bool {
			isRootCause := slices.ContainsFunc(remaining, func(other problem) bool { return t.rootCause(other).key() == p.key() })
			// A problem that is back with the same advice has not been helped.
			isBack := slices.ContainsFunc(tried, func(earlier problem) bool {
				return earlier.key() == p.key() && earlier.Advice == p.Advice
			})
			return isRootCause && !isBack
		})
		targets, edited = applyCompatible(t.workspace, candidates, math.MaxInt)
		if len(targets) == 0 || step == mostSteps {
			return nil, s.explain(t, t.rootCause(remaining[0]))
		}
		tried = append(tried, targets...)
	}
}

// remaining returns the problems of a trial that were to be repaired, that are new, or that have become errors.
func (s *search) remaining(t *trial, tried []problem) (all []problem) {
	for _, p := range t.problems {
		known := s.best.find(p.key())
		isWorse := known == nil || p.Severity == judge.Error && known.Severity != judge.Error
		if isWorse || hasKey(tried, p.key()) {
			all = append(all, p)
		}
	}
	return all
}

func (s *search) explain(t *trial, p problem) string {
	reason := cmp.Or(t.whyNotTried(p, s.Options), "the edit did not remove it")
	if s.best.find(p.key()) != nil {
		return fmt.Sprintf("%s stayed (%s): %s", p, prose.Clause(p.Message), reason)
	}
	return fmt.Sprintf("it brought up %s (%s): %s", p, prose.Clause(p.Message), reason)
}
