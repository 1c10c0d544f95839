package search

import (
	"cmp"
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/internal/model/gotemplate/trace"
	"github.com/lifecycle/lifecycle/internal/plan/manifest"
	"github.com/lifecycle/lifecycle/internal/sys/ordered"
	"github.com/lifecycle/lifecycle/internal/text/prose"
)

// sighting says what a file has given in some renders.
type sighting struct {
	object, hook bool
	events       []string
}

func sightingsIn(sets ...*manifest.Set) map[string]sighting {
	sightings := map[string]sighting{}
	for _, set := range sets {
		for _, doc := range slices.Concat(set.Docs, set.Dropped) {
			s := sightings[doc.Source.File]
			s.object = true
			if doc.Hook != nil {
				s.hook = true
				s.events = ordered.Add(s.events, doc.Hook.Events...)
			}
			sightings[doc.Source.File] = s
		}
	}
	return sightings
}

// describeTemplates fills in Templates and HookBranches. What has rendered is read from Helm's renders alone.
func (f *finder) describeTemplates() {
	sets := []*manifest.Set{cmp.Or(f.options.Base, &manifest.Set{})}
	for _, v := range f.Variants {
		sets = append(sets, v.Objects)
	}
	byDefault, anywhere := sightingsIn(sets[0]), sightingsIn(sets...)
	goalsOf := map[*trace.File][]*goal{}
	for _, g := range f.goals {
		goalsOf[g.File] = append(goalsOf[g.File], g)
	}
	for _, file := range f.program.Files {
		goals, seen := goalsOf[file], anywhere[file.Name]
		if len(goals) == 0 || !seen.object && !mayGiveObjects(goals) {
			continue
		}
		marks := goals[0].AllMarks
		t := Template{File: file.Name, Text: file.Text, Hook: seen.hook || marks&markHook != 0}
		t.Events = ordered.Add(seen.events, eventsOf(marks)...)
		t.ByDefault = byDefault[file.Name].hook || byDefault[file.Name].object && !t.Hook
		t.Rendered = seen.hook || seen.object && !t.Hook
		if !t.ByDefault {
			f.explain(&t, goals)
		}
		f.Templates = append(f.Templates, t)
		f.describeHookBranches(goals)
	}
}

// mayGiveObjects reports whether a file has objects of the chart's own, unlike one that only passes on the user's.
func mayGiveObjects(goals []*goal) bool {
	waitsToWrite := func(g *goal) bool { return !g.byDefault && g.parent != nil && g.Writes && !g.Fails }
	file := goals[0]
	return hasObject(file.AllMarks) || strings.Contains(file.File.Text, ".Files") && slices.ContainsFunc(goals, waitsToWrite)
}

func (f *finder) describeHookBranches(goals []*goal) {
	for _, g := range goals {
		if g.ownRank != holdsHook || g.byDefault || f.options.Base == nil {
			continue
		}
		t := Template{File: g.File.Name, Text: g.File.Text, Hook: true, Events: eventsOf(g.Marks)}
		t.Rendered = g.option != nil && g.option.confirmed
		if source := sourceOf(g.Branch); source.File == t.File {
			t.Line = source.Line
		}
		f.explainGoal(&t, g)
		f.HookBranches = append(f.HookBranches, t)
	}
}

// explain says what a template waits for.
func (f *finder) explain(t *Template, goals []*goal) {
	var cheapest *option
	for _, o := range f.found {
		brings := slices.ContainsFunc(o.brings, func(doc manifest.Doc) bool {
			return doc.Source.File == t.File && (doc.Hook != nil || !t.Hook)
		})
		if brings && (cheapest == nil || o.state.cost() < cheapest.state.cost()) {
			cheapest = o
		}
	}
	if cheapest != nil {
		explainOption(t, cheapest)
		return
	}
	waiting := slices.DeleteFunc(slices.Clone(goals), func(g *goal) bool { return g.byDefault })
	if len(waiting) == 0 {
		t.Reason = "no condition in it decides that"
		return
	}
	f.explainGoal(t, slices.MaxFunc(waiting, func(a, b *goal) int { return cmp.Compare(a.ownRank, b.ownRank) }))
}

func explainOption(t *Template, o *option) {
	t.Settings = o.state.settings()
	awaited := []string{t.Settings.String()}
	for _, api := range o.state.apis {
		awaited = append(awaited, "the API "+api)
	}
	if o.state.upgrade {
		awaited = append(awaited, "an upgrade")
	}
	t.WaitsFor = prose.List(ordered.Without(awaited, []string{""}), "and")
	switch {
	case t.Rendered:
	case o.refusal != "":
		t.Reason, t.Fails = prose.Clause(o.refusal), true
	case o.confirmed:
		t.Reason = "Helm renders nothing from it with those values"
	default:
		t.Reason = boundReached
	}
}

const boundReached = "the search had reached its bound"

func (f *finder) explainGoal(t *Template, g *goal) {
	if g.option != nil {
		explainOption(t, g.option)
		return
	}
	reason := boundReached
	switch nearest := g.nearest; {
	case f.options.Base == nil:
		reason = "the chart renders only on a cluster"
	case nearest == nil:
		t.WaitsFor = strings.TrimPrefix(g.Condition(), "if ")
	case nearest.solved:
		t.WaitsFor = nearest.state.settings().String()
	case nearest.reached:
		t.WaitsFor = nearest.state.settings().String()
		reason = nearest.problem()
	default:
		t.WaitsFor = f.awaitedBy(nearest)
		reason = f.whyStuck(nearest)
	}
	if !t.Rendered {
		t.Reason, t.Fails = reason, g.nearest != nil && g.nearest.reached && !g.nearest.solved
	}
}

// awaitedBy names the values that a trial has stopped at, or else its condition.
func (f *finder) awaitedBy(t *trial) string {
	var names []string
	for _, key := range t.reasons {
		if key.Root() == f.program.Values && key.Parent != nil {
			names = append(names, key.String())
		}
	}
	if len(names) == 0 {
		return strings.TrimPrefix(t.progress.Obstacle(), "if ")
	}
	return prose.List(names[:min(len(names), 3)], "or")
}

func (f *finder) whyStuck(t *trial) string {
	for _, key := range t.reasons {
		switch {
		case key.Root() == f.program.Values && key.Parent != nil && f.isGiven(key):
			return "your values set " + key.String()
		case key == f.program.Cluster.At("lookup"):
			return "it depends on what lookup finds in the cluster"
		case key.Root() == f.program.Cluster:
			return "it depends on the cluster's version or APIs"
		}
	}
	return t.problem()
}

// problem says why a trial has not solved its task.
func (t *trial) problem() string {
	message := t.progress.Failure
	if t.failure != nil {
		message = t.failure.Message
	}
	if message == "" {
		return "no value was found that meets its condition"
	}
	return "the chart then does not render: " + prose.Clause(strings.Join(strings.Fields(message), " "))
}
