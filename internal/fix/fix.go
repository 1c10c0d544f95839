// Package fix repairs charts, and proves each repair by running the chart again.
// It edits a copy in memory; only Write changes a file.
package fix

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/lifecycle/lifecycle/internal/judge"
	"github.com/lifecycle/lifecycle/internal/judge/remedy/edit"
	"github.com/lifecycle/lifecycle/internal/plan/scenario"
	"github.com/lifecycle/lifecycle/internal/report"
	"github.com/lifecycle/lifecycle/internal/sys/userfile"
)

// Options say how to repair.
type Options struct {
	// DestroyData allows the repairs that have an uninstall remove claims, CRDs and the like.
	DestroyData bool
	// Run runs scenarios, and returns their outcomes in the same order.
	Run func(context.Context, []*scenario.Scenario) []report.Scenario
	// Say tells the user what is being tried.
	Say func(format string, args ...any)
}

// Result is what Repair came to.
type Result struct {
	// Patches have the absolute path of each file.
	Patches []edit.Patch
	// Outcomes are those of the repaired scenarios, in their order.
	Outcomes []report.Scenario
	// Repaired names the findings that are gone, and Left says why each of the others is not.
	Repaired, Left []string
}

// Repair runs the scenarios, and edits and runs each chart until nothing that it can repair is left.
func Repair(ctx context.Context, scenarios []*scenario.Scenario, o Options) Result {
	// Scenarios that share a chart, also by way of others, are one search.
	var searches []*search
	places := map[*search][]int{}
	for i, s := range scenarios {
		joint := &search{Options: o, best: &trial{folder: folderOf(s)}, refused: map[key]string{}}
		searches = slices.DeleteFunc(searches, func(known *search) bool {
			if !known.best.folder.shares(folderOf(s)) {
				return false
			}
			maps.Copy(joint.best.folder.charts, known.best.folder.charts)
			joint.scenarios, places[joint] = append(joint.scenarios, known.scenarios...), append(places[joint], places[known]...)
			return true
		})
		joint.scenarios, places[joint], searches = append(joint.scenarios, s), append(places[joint], i), append(searches, joint)
	}
	for _, s := range searches {
		for name := range s.best.folder.charts {
			c := chart{s.best.folder, name}
			for _, source := range c.sources() {
				_, _ = c.ReadFile(source) // so that Write can tell a change during the first run too
			}
		}
	}
	var group sync.WaitGroup
	for _, s := range searches {
		group.Go(func() { s.run(ctx) })
	}
	group.Wait()
	result := Result{Outcomes: make([]report.Scenario, len(scenarios))}
	for _, s := range searches {
		for n, i := range places[s] {
			result.Outcomes[i] = s.best.outcomes[n]
		}
		s.report(&result)
	}
	return result
}

func (s *search) report(result *Result) {
	for _, p := range s.best.folder.patches() {
		// Two scenarios may reach one file from different folders.
		if i := slices.IndexFunc(result.Patches, func(other edit.Patch) bool { return other.File == p.File }); i < 0 {
			result.Patches = append(result.Patches, p)
		} else if result.Patches[i] != p {
			result.Left = append(result.Left, userfile.Display(p.File)+": it needs further edits for another scenario; run fix again once these are made")
		}
	}
	for _, p := range s.first.problems {
		if s.best.find(p.key()) == nil {
			result.Repaired = append(result.Repaired, p.scenario+": "+p.String())
		}
	}
	for _, p := range s.best.problems {
		result.Left = append(result.Left, fmt.Sprintf("%s: %s: %s", p.scenario, p, cmp.Or(s.refused[p.key()], s.best.obstacle(p, s.Options), "the run was interrupted")))
	}
}

// Repairable returns the indexes of those of a scenario's findings that Repair would try to remove.
func Repairable(s *scenario.Scenario, outcome report.Scenario) []int {
	t := newTrial(folderOf(s), []report.Scenario{outcome})
	return t.repairable(func(p problem) bool { return t.obstacle(p, Options{}) == "" })
}

// Offered is Repairable for a recording whose chart is not at hand. It takes the edits to fit the chart's files.
func Offered(outcome report.Scenario) []int {
	t := newTrial(&folder{}, []report.Scenario{outcome})
	return t.repairable(func(p problem) bool { return outcome.Dir != "" && p.obstacle(Options{}) == "" })
}

// repairable returns the indexes of the findings of a trial's one scenario whose first cause is possible.
func (t *trial) repairable(possible func(problem) bool) (indexes []int) {
	can := map[key]bool{}
	for _, p := range t.problems { // causes come first
		if root := t.root(p); root.key() == p.key() {
			can[p.key()] = possible(p)
		} else {
			can[p.key()] = can[root.key()]
		}
	}
	outcome := t.outcomes[0]
	for i, f := range outcome.Findings {
		if can[problem{outcome.Name, f}.key()] && !f.Expected && f.Allowed == "" && f.Severity != judge.Note {
			indexes = append(indexes, i)
		}
	}
	return indexes
}
