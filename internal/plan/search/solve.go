package search

import (
	"cmp"
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/internal/model/gotemplate/trace"
	"github.com/lifecycle/lifecycle/internal/plan/search/guess"
	"github.com/lifecycle/lifecycle/internal/sys/ordered"
)

// task is what a state must achieve.
type task struct {
	goals []*goal
	rank  rank
	// mustRender is set if the whole chart must render too, which takes far longer to find out.
	mustRender bool
}

// trial is a state that has been tried on a task.
type trial struct {
	state *state
	// score grows with each obstacle that the state gets past.
	score int
	// reached reports whether the branches are rendered, and solved whether all of the task is done.
	reached, solved bool
	// reasons are the keys of which one must change for a state to get further.
	reasons []*trace.Key
	// progress is that towards the first branch that was not reached.
	progress trace.Progress
	failure  *failure
}

// The score of a disabled subchart is below any within a template, and that of a reached branch is above.
const (
	scoreOfDisabled = -100
	scoreOfReached  = 1000
)

// reach says how near a state comes to a branch, and what it relies on if it gets there.
func (f *finder) reach(g *goal, s *state) trace.Progress {
	enabled, depth, switches := f.isEnabled(f.scopeOf[g.File.Chart], s)
	if !enabled {
		return trace.Progress{Depth: scoreOfDisabled + depth, Reasons: switches}
	}
	progress := f.program.Reach(g.Branch, f.input(s))
	if progress.Reached {
		progress.Reasons = slices.Concat(progress.Reasons, switches)
	}
	return progress
}

// try tries a state. before is the trial that it was derived from, or nil.
func (f *finder) try(t task, s *state, before *trial) *trial {
	for _, g := range t.goals {
		if progress := f.reach(g, s); !progress.Reached {
			return &trial{state: s, score: progress.Depth, reasons: progress.Reasons, progress: progress}
		}
	}
	now := &trial{state: s, score: scoreOfReached, reached: true}
	if t.mustRender {
		suspect := t.goals[0].File
		if before != nil && before.failure != nil {
			suspect = before.failure.file
		}
		now.failure = f.firstFailure(s, suspect)
	}
	if now.solved = now.failure == nil; now.solved {
		return now
	}
	now.reasons = namedFirst(now.failure.Reasons, now.failure.Message)
	if before != nil && before.reached {
		now.score = before.score
		switch {
		case now.failure.Message == before.failure.Message:
		case now.repeats(before):
			now.score--
		case !now.blamesLatestChoice(before):
			now.score++
		}
	}
	return now
}

// namedFirst moves the keys that a message names to the front.
func namedFirst(keys []*trace.Key, message string) []*trace.Key {
	isNamed := func(key *trace.Key) bool {
		return key.Parent != nil && strings.Contains(message, strings.TrimPrefix(key.Parent.Name+"."+key.Name, ".Values."))
	}
	keys = slices.Clone(keys)
	slices.SortStableFunc(keys, func(a, b *trace.Key) int { return compareFlags(isNamed(b), isNamed(a)) })
	return keys
}

// repeats reports whether a failure still has every line of an earlier one. Many charts fail once with all their complaints.
func (t *trial) repeats(before *trial) bool {
	return !slices.ContainsFunc(strings.Split(before.failure.Message, "\n"), func(line string) bool {
		return !strings.Contains(t.failure.Message, line)
	})
}

// blamesLatestChoice reports whether a trial fails on the very value that was just chosen.
func (t *trial) blamesLatestChoice(before *trial) bool {
	return len(t.reasons) > 0 && slices.ContainsFunc(t.state.choices, func(c choice) bool {
		return c.key == t.reasons[0] && !slices.ContainsFunc(before.state.choices, c.equals)
	})
}

// isBetterThan reports whether a trial is further than another. Of two that are as far, one at a dead end explains more.
func (t *trial) isBetterThan(other *trial, isDeadEnd bool) bool {
	return t.solved || t.score > other.score || t.score == other.score && isDeadEnd
}

// isStuckLike reports whether a trial has stopped just where another did, for the same reasons.
func (t *trial) isStuckLike(other *trial) bool {
	sameFailure := t.failure == nil || other.failure != nil && t.failure.Message == other.failure.Message
	return t.score == other.score && sameFailure && slices.Equal(t.reasons, other.reasons)
}

// move is a change to the state of a trial that has yet to be tried.
type move struct {
	from   *trial
	choice choice
	// undo takes the choice back.
	undo bool
	cost int
}

// trialsPerRender is what a trial counts for if it renders the whole chart.
const trialsPerRender = 5

// solve returns a trial that solves a task with no choice to spare, or else the one that came nearest.
//
// A state that does not get past an obstacle must change at one of the obstacle's reasons. So trying the candidates of
// those keys misses nothing, and leaves all other keys alone. The moves of the trial that came furthest go first.
func (f *finder) solve(t task, start *state) *trial {
	best := f.try(t, start, nil)
	isSpent := f.budget(stepsForGoal[t.rank])
	seen := map[string]bool{start.id(): true}
	moves := f.movesFrom(t, best)
	for trials := f.bounds.effort * trialsForGoal[t.rank]; !best.solved && len(moves) > 0 && trials > 0 && !isSpent(); {
		var next move
		next, moves = takeBest(moves)
		s := f.after(next)
		if seen[s.id()] {
			continue
		}
		seen[s.id()] = true
		now := f.try(t, s, next.from)
		trials--
		if now.reached {
			trials -= trialsPerRender
		}
		further := f.movesFrom(t, now)
		if now.isBetterThan(best, len(further) == 0) {
			best = now
		}
		if now.isStuckLike(next.from) { // the choice was of no use, but its run may have shown other values for its key
			further = slices.DeleteFunc(further, func(m move) bool { return m.choice.key != next.choice.key })
		}
		moves = append(moves, further...)
	}
	if best.solved {
		return f.withBlanksFilled(t, f.pruned(t, best))
	}
	return best
}

func takeBest(moves []move) (best move, rest []move) {
	at := 0
	for i, m := range moves {
		if cmp.Or(cmp.Compare(moves[at].from.score, m.from.score), cmp.Compare(m.cost, moves[at].cost)) < 0 {
			at = i
		}
	}
	best = moves[at]
	return best, slices.Delete(moves, at, at+1)
}

func (f *finder) after(m move) *state {
	if m.undo {
		return f.without(m.from.state, m.choice.key)
	}
	return f.with(m.from.state, m.choice)
}

func (f *finder) movesFrom(t task, from *trial) (moves []move) {
	spent := from.state.cost()
	for i, key := range withInventedAbove(from.reasons, from.state) {
		if chosen, isChosen := from.state.choiceAt(key); isChosen {
			moves = append(moves, move{from: from, choice: chosen, undo: true, cost: spent})
		}
		for _, c := range f.candidates(key, from.state) {
			cost := from.costOf(c, i)
			if t.allows(c, from) {
				moves = append(moves, move{from: from, choice: c, cost: spent + cost})
			}
		}
	}
	return moves
}

// costOf returns the cost of a choice for the reason at an index. The first reasons of a failure are what it asks for, so
// supplying those is better than turning to another mode.
func (t *trial) costOf(c choice, index int) int {
	cost := c.cost()
	if t.failure != nil && c.origin == guess.Invented {
		cost = min(1+index, cost)
	}
	if t.failure != nil {
		cost += index / 4
	}
	if isCopyOfAnother(c.key, t.reasons) {
		cost++
	}
	return cost
}

// isCopyOfAnother reports whether a key is like "defaults.a.b" beside "a.b". A user would set the shorter one.
func isCopyOfAnother(key *trace.Key, keys []*trace.Key) bool {
	return slices.ContainsFunc(keys, func(other *trace.Key) bool { return strings.HasSuffix(key.String(), "."+other.String()) })
}

// withInventedAbove adds the made-up lists and maps that the keys lie in, since those may have the wrong shape.
func withInventedAbove(keys []*trace.Key, s *state) (all []*trace.Key) {
	for _, key := range keys {
		all = ordered.Add(all, key)
		for _, c := range s.choices {
			if key.Within(c.key) {
				all = ordered.Add(all, c.key)
			}
		}
	}
	return all
}

// allows reports whether the task is worth a choice. Nothing is made up to get into a mere branch, nor for objects that would
// consist of nothing else, as those of "extraObjects" do. What such a branch then requires is supplied.
func (t task) allows(c choice, from *trial) bool {
	switch {
	case t.rank >= holdsObject, c.origin == guess.Offered:
		return true
	case c.origin == guess.Presumed:
		return t.rank == writesData
	}
	_, isText := c.value.(string)
	return c.origin == guess.Invented && isText && from.reached
}

// pruned takes back each choice that a solution can do without.
func (f *finder) pruned(t task, solved *trial) *trial {
	for i := len(solved.state.choices) - 1; i >= 0; i-- {
		if i >= len(solved.state.choices) {
			continue
		}
		if fewer := f.try(t, f.without(solved.state, solved.state.choices[i].key), nil); fewer.solved {
			solved = fewer
			i = len(solved.state.choices) // another choice may have been needed only for that one
		}
	}
	return solved
}

// withBlanksFilled supplies the values that a newly rendered object needs to be valid, though no template requires them.
func (f *finder) withBlanksFilled(t task, solved *trial) *trial {
	if t.rank < holdsObject || !t.mustRender {
		return solved
	}
	file := t.goals[0].File
	for _, blank := range f.runOf(file, solved.state).Blanks {
		isSame := func(other trace.Blank) bool {
			return other.Field == blank.Field && other.Reasons[0] == blank.Reasons[0]
		}
		usual := f.defaultRun(file)
		isNew := usual == nil || !slices.ContainsFunc(usual.Blanks, isSame)
		if !isNew || !slices.Contains(neededFields, blank.Field) || !slices.ContainsFunc(f.runOf(file, solved.state).Blanks, isSame) {
			continue
		}
		candidates := f.candidates(blank.Reasons[0], solved.state)
		if at := slices.IndexFunc(candidates, func(c choice) bool { return c.origin == guess.Invented }); at >= 0 {
			if filled := f.try(t, f.with(solved.state, candidates[at]), nil); filled.solved {
				solved = filled
			}
		}
	}
	return solved
}
