package search

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/internal/model/gotemplate/trace"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/text/prose"
)

// The marks of a template's literal text. They only say where to look first: what a switch brings is read from the output.
const (
	markKind trace.Marks = 1 << iota
	// An object that is indented, as in a List, is told from a subject or a roleRef by its metadata.
	markIndentedKind
	markMetadata
	markLasting
	markHook
	// markEvent is the mark of the first of kube.HookEvents. The others follow it.
	markEvent
)

var (
	kindKey = regexp.MustCompile(`(?m)^([ -]*)"?kind"?:`)
	hookKey = regexp.MustCompile(`(?m)^[^#\n]*helm\.sh/hook["']?\s*(:.*|\z)`)
)

// lastingTexts show that a branch decides whether an object outlives its release. A branch may hold a whole field, or only what
// stands under its key.
var lastingTexts = []string{
	"volumeClaimTemplates:", "accessModes:", "persistentVolumeClaimRetentionPolicy:", "whenDeleted:", kube.KeepAnnotation,
}

func marksOf(text string) (marks trace.Marks) {
	if strings.Contains(text, "kind") {
		for _, match := range kindKey.FindAllStringSubmatch(text, -1) {
			if match[1] == "" {
				marks |= markKind
			} else {
				marks |= markIndentedKind
			}
		}
	}
	if strings.Contains(text, "metadata:") {
		marks |= markMetadata
	}
	if prose.Mentions(text, lastingTexts...) {
		marks |= markLasting
	}
	if strings.Contains(text, kube.HookAnnotation) {
		for _, match := range hookKey.FindAllStringSubmatch(text, -1) {
			marks |= markHook | eventMarks(match[1])
		}
	}
	return marks
}

func eventMarks(text string) (marks trace.Marks) {
	for i, event := range kube.HookEvents {
		if strings.Contains(text, event) {
			marks |= markEvent << i
		}
	}
	return marks
}

func eventsOf(marks trace.Marks) (events []string) {
	for i, event := range kube.HookEvents {
		if marks&(markEvent<<i) != 0 {
			events = append(events, event)
		}
	}
	return events
}

func hasObject(marks trace.Marks) bool {
	return marks&markKind != 0 || marks&markIndentedKind != 0 && marks&markMetadata != 0
}

// rank says how much a branch matters.
type rank int

const (
	// plain is a branch within an object.
	plain rank = iota
	// writesData is a branch of a template that has no object in its text. It may give some from a file or from the values.
	writesData
	holdsObject
	holdsHook
)

func rankOf(marks trace.Marks) rank {
	switch {
	case marks&markHook != 0:
		return holdsHook
	case hasObject(marks), marks&markLasting != 0:
		return holdsObject
	}
	return plain
}

// goal is a branch, and what is known about how to render it.
type goal struct {
	*trace.Branch
	parent *goal
	// rank is that of the branch or of the highest one within it. ownRank leaves those out.
	rank, ownRank rank
	byDefault     bool

	// nearest is the trial that came nearest to the branch. It is nil if none was made.
	nearest *trial
	// option is nil unless the branch was reached, and is worth rendering for its own sake.
	option *option
}

func (g *goal) file() *goal {
	for g.parent != nil {
		g = g.parent
	}
	return g
}

// listGoals lists all branches, the most important first, and each after its parent.
func (f *finder) listGoals() {
	files := slices.DeleteFunc(slices.Clone(f.program.Files), func(file *trace.File) bool { return !givesObjects(file) })
	goalOf := map[*trace.Branch]*goal{}
	for _, branch := range f.program.Branches(files, marksOf) {
		g := &goal{Branch: branch, parent: goalOf[branch.Parent], rank: rankOf(branch.AllMarks), ownRank: rankOf(branch.Marks)}
		if !hasObject(g.file().AllMarks) {
			g.rank = max(g.rank, writesData)
			if g.Writes {
				g.ownRank = max(g.ownRank, writesData)
			}
		}
		goalOf[branch] = g
		f.goals = append(f.goals, g)
	}
	// A chart's own branches come before those of its subcharts.
	slices.SortStableFunc(f.goals, func(a, b *goal) int {
		return cmp.Or(cmp.Compare(b.rank, a.rank), cmp.Compare(len(a.File.Chart.Path), len(b.File.Chart.Path)))
	})
}

func (f *finder) solveGoals() {
	var isSpent func() bool
	for i, g := range f.goals {
		if f.options.OnlyHooks && g.rank < holdsHook || f.ctx.Err() != nil {
			return
		}
		if i == 0 || g.rank != f.goals[i-1].rank {
			isSpent = f.budget(stepsForRank[g.rank])
		}
		usual := f.defaultRun(g.File)
		g.byDefault = usual != nil && usual.Entered(g.Branch)
		if !g.byDefault && f.isWorthSolving(g) && !isSpent() {
			f.solveGoal(g)
		}
	}
}

func (f *finder) isWorthSolving(g *goal) bool {
	// The mere branches of subcharts are often the bulk of a chart, and mostly somebody else's.
	isRemote := g.rank == plain && len(g.File.Chart.Path) > 0 && !g.isBesideDeleteHook() && !f.options.Thorough
	onlyFails := g.Fails && g.rank <= writesData
	return !isRemote && !onlyFails
}

func (g *goal) isBesideDeleteHook() bool {
	return g.file().AllMarks&eventMarks("pre-delete post-delete") != 0
}

func (f *finder) solveGoal(g *goal) {
	start := f.defaults
	if g.parent != nil && !g.parent.byDefault {
		if g.parent.nearest == nil || !g.parent.nearest.reached {
			g.nearest = g.parent.nearest
			return
		}
		start = g.parent.nearest.state
	}
	task := task{goals: []*goal{g}, rank: g.rank, mustRender: g.ownRank > plain || g.rank == plain && g.isBesideDeleteHook()}
	g.nearest = f.solve(task, start)
	// A branch that only leads to others with objects is rendered with those.
	if g.nearest.solved && (task.mustRender || g.rank == plain) {
		g.option = f.addOption(g.nearest.state, task)
	}
}
