package fix

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/internal/judge"
	"github.com/lifecycle/lifecycle/internal/judge/remedy/edit"
	"github.com/lifecycle/lifecycle/internal/plan/scenario"
	"github.com/lifecycle/lifecycle/internal/sys/ordered"
	"github.com/lifecycle/lifecycle/internal/text/prose"
)

// mostSteps bounds a repair in which each edit uncovers the next fault, as each denial hides the next.
const mostSteps = 30

// search is the repair of one folder.
type search struct {
	Options
	scenarios []*scenario.Scenario
	// first is the folder as it was, and best has all the edits that are proved.
	first, best *trial
	// refused says why the edits of a problem were taken back.
	refused map[key]string
}

func (s *search) try(ctx context.Context, f *folder) *trial {
	edited := make([]*scenario.Scenario, len(s.scenarios))
	for i, original := range s.scenarios {
		edited[i] = new(*original)
		edited[i].Edited, edited[i].Stack = f.edited, slices.Clone(original.Stack)
		for n := range edited[i].Stack {
			edited[i].Stack[n].Edited = f.edited
		}
	}
	return newTrial(f, s.Run(ctx, edited))
}

func (s *search) run(ctx context.Context) {
	s.first = s.try(ctx, s.best.folder)
	s.best = s.first
	// All edits at once usually hold. Where they don't, half as many are tried.
	for most := math.MaxInt; ctx.Err() == nil; {
		targets, f := s.fitting(s.best, s.candidates(s.best, func(p problem) bool { return s.refused[p.key()] == "" }), most)
		if len(targets) == 0 {
			return
		}
		switch next, failure := s.attempt(ctx, targets, f); {
		case ctx.Err() != nil:
		case failure == "":
			s.best, most = next, math.MaxInt
		case distinct(targets) > 1:
			most = distinct(targets) / 2
		default:
			for _, p := range targets {
				s.refused[p.key()] = "its edit was taken back, since " + failure
			}
			most = math.MaxInt
		}
	}
}

func (s *search) candidates(t *trial, wanted func(problem) bool) []problem {
	return slices.DeleteFunc(slices.Clone(t.problems), func(p problem) bool { return !wanted(p) || t.obstacle(p, s.Options) != "" })
}

func sameEdits(a, b problem) bool { return reflect.DeepEqual(a.Edits, b.Edits) }

// distinct counts problems with the same edits as one, as those of several values files are.
func distinct(problems []problem) (n int) {
	for i, p := range problems {
		if !slices.ContainsFunc(problems[:i], func(other problem) bool { return sameEdits(p, other) }) {
			n++
		}
	}
	return n
}

// fitting takes up to so many distinct problems whose edits go together, and makes those. The others wait for a later trial.
func (s *search) fitting(t *trial, problems []problem, most int) (taken []problem, f *folder) {
	var edits []edit.Edit
	for _, p := range problems {
		if slices.ContainsFunc(taken, func(other problem) bool { return sameEdits(p, other) }) {
			taken = append(taken, p)
		} else if next, err := t.folder.with(append(edits, p.edits()...)); err == nil && most > 0 && !rivals(edits, p.edits()) {
			taken, edits, f, most = append(taken, p), append(edits, p.edits()...), next, most-1
		}
	}
	return taken, f
}

// rivals reports whether two sets of edits add different lines in one place, and so perhaps the same thing twice.
func rivals(a, b []edit.Edit) bool {
	return slices.ContainsFunc(a, func(x edit.Edit) bool {
		return slices.ContainsFunc(b, func(y edit.Edit) bool {
			return x.File == y.File && x.Line == y.Line && len(x.New) > 0 && len(y.New) > 0 && x.New[0] == y.New[0] && !slices.Equal(x.New, y.New)
		})
	})
}

// attempt runs an edited folder, and goes on to repair what the edits uncover. It
// succeeds once the targets are gone, nothing new is left, and no less was checked.
func (s *search) attempt(ctx context.Context, targets []problem, f *folder) (t *trial, failure string) {
	tried := slices.Clone(targets)
	for step := 1; ; step++ {
		s.Say("trying edits for %s", names(targets))
		if t = s.try(ctx, f); ctx.Err() != nil {
			return nil, ""
		}
		open := slices.DeleteFunc(slices.Clone(t.problems), func(p problem) bool {
			known := s.best.find(p.key())
			worse := known == nil || p.Severity == judge.Error && known.Severity != judge.Error
			return !worse && !slices.ContainsFunc(tried, func(target problem) bool { return target.key() == p.key() })
		})
		if unseen := t.unseen(s.best); len(open) == 0 && unseen != "" {
			return nil, "it left something unchecked: " + prose.Clause(unseen)
		} else if len(open) == 0 {
			return t, ""
		}
		// A problem that is back with the same advice has not been helped.
		targets, f = s.fitting(t, s.candidates(t, func(p problem) bool {
			return slices.ContainsFunc(open, func(other problem) bool { return t.root(other).key() == p.key() }) &&
				!slices.ContainsFunc(tried, func(earlier problem) bool { return earlier.key() == p.key() && advice(earlier) == advice(p) })
		}), math.MaxInt)
		if len(targets) == 0 || step == mostSteps {
			return nil, s.explain(t, t.root(open[0]))
		}
		tried = append(tried, targets...)
	}
}

func (s *search) explain(t *trial, p problem) string {
	reason := cmp.Or(t.obstacle(p, s.Options), "the edit did not remove it")
	if s.best.find(p.key()) != nil {
		return fmt.Sprintf("%s stayed (%s): %s", p, prose.Clause(p.Message), reason)
	}
	return fmt.Sprintf("it brought up %s (%s): %s", p, prose.Clause(p.Message), reason)
}

func advice(p problem) string {
	sentence, _, _ := strings.Cut(p.Fix, "\n")
	return sentence
}

func names(problems []problem) string {
	var all []string
	for _, p := range problems {
		all = ordered.Add(all, p.String())
	}
	return prose.ShortList(all)
}
