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

// maxSteps limits the rounds of edits in one attempt. Several rounds are needed when each edit reveals the next fault, as when
// a hook exits at its first RBAC denial and so never makes its later requests.
const maxSteps = 30

// search holds the state of repairing one group of scenarios that share charts.
type search struct {
	Options
	scenarios []*scenario.Scenario
	// original is the workspace without edits.
	original *workspace
	// first is the trial without edits, and best is the trial with all the edits that have been verified so far.
	first, best *trial
	// rejected maps a problem to the reason why its edits were reverted or refused.
	rejected map[problemKey]string
	// control is the trial that ran the repair probe without edits. It is nil until one is needed.
	control *trial
}

func newSearch(scenarios []*scenario.Scenario, options Options) *search {
	original := newWorkspace(scenarios...)
	original.readAll()
	return &search{Options: options, scenarios: scenarios, original: original, rejected: map[problemKey]string{}}
}

// try runs the scenarios with the workspace's edited files. For each chart whose folder probed returns true for, it also runs
// the repair probe, which upgrades a release of the unedited chart to the edited one.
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
	return newTrial(w, s.Run(ctx, edited), s.KeepData)
}

func (s *search) run(ctx context.Context) {
	s.first = s.try(ctx, s.original, func(string) bool { return false })
	s.best = s.first
	// All edits are tried together first, which usually works. After a failure, half as many are
	// tried, until the failing edit is found.
	for limit := math.MaxInt; ctx.Err() == nil; {
		candidates := s.candidates(s.best, func(p problem) bool { return s.rejected[p.key()] == "" })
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
				s.rejected[p.key()] = "its edit was taken back, since " + failure
			}
		}
	}
}

// candidates returns the problems of a trial that wanted accepts and whose edits may be tried. If one scenario has found an
// edit unsafe, it is not tried for any other scenario either.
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
			s.rejected[p.key()] = "in " + other.scenario + ", " + other.whyNotTried(s.Options)
			return true
		}
	}
	return false
}

// applyCompatible applies the edits of as many problems as do not conflict, and returns those problems and the edited
// workspace. limit is the maximum number of distinct sets of edits. The other problems wait for a later trial.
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

// mayAddTwice reports whether two sets of edits insert different text at the same line of a file, with the same first line.
// Together they may then add the same key twice.
func mayAddTwice(a, b []edit.Edit) bool {
	return slices.ContainsFunc(a, func(x edit.Edit) bool {
		return slices.ContainsFunc(b, func(y edit.Edit) bool {
			samePlace := x.File == y.File && x.Line == y.Line
			beginAlike := len(x.New) > 0 && len(y.New) > 0 && x.New[0] == y.New[0]
			return samePlace && beginAlike && !slices.Equal(x.New, y.New)
		})
	})
}

// attempt runs the scenarios on an edited workspace, and also repairs any further problems that the edits reveal.
// It succeeds once the targets are gone, no new problem remains and whyRejected finds no harm. Otherwise failure
// gives the reason, as a clause for a message.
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
			return t, s.whyRejected(ctx, t, tried)
		}
		candidates := s.candidates(t, func(p problem) bool {
			isRootCause := slices.ContainsFunc(remaining, func(other problem) bool { return t.rootCause(other).key() == p.key() })
			// If a problem reappears with the same advice, its edit did not help, and is not tried again.
			isBack := slices.ContainsFunc(tried, func(earlier problem) bool {
				return earlier.key() == p.key() && earlier.Advice == p.Advice
			})
			return isRootCause && !isBack
		})
		targets, edited = applyCompatible(t.workspace, candidates, math.MaxInt)
		if len(targets) == 0 || step == maxSteps {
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
