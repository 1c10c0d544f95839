// Package fix repairs charts, and verifies each repair by running the chart's scenarios again. It edits a copy of the chart
// in memory; only Write changes a file.
package fix

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/lifecycle/lifecycle/internal/judge/remedy/edit"
	"github.com/lifecycle/lifecycle/internal/plan/scenario"
	"github.com/lifecycle/lifecycle/internal/report"
	"github.com/lifecycle/lifecycle/internal/sys/userfile"
)

// Options say how to repair.
type Options struct {
	// DestroyData allows the repairs that make an uninstall delete PVCs, CRDs and other data.
	DestroyData bool
	// KeepData makes the other decision where a finding offers it: the chart declares that the data stays.
	KeepData bool
	// Run runs scenarios, and returns their outcomes in the same order.
	Run func(context.Context, []*scenario.Scenario) []report.Scenario
	// Say tells the user what is being tried.
	Say func(format string, args ...any)
}

// Result is the outcome of Repair.
type Result struct {
	// Patches holds the old and the new text of each edited file. Their File fields are absolute paths.
	Patches []edit.Patch
	// Outcomes holds each scenario's outcome with the edited charts, in the order of the scenarios.
	Outcomes []report.Scenario
	// Repaired names the findings that are gone, and Left names each remaining finding with the reason why it was not repaired.
	Repaired, Left []string
}

// Repair runs the scenarios, and edits and runs each chart until nothing that it can repair is left.
func Repair(ctx context.Context, scenarios []*scenario.Scenario, options Options) Result {
	var searches []*search
	var running sync.WaitGroup
	for _, group := range groupByChart(scenarios) {
		s := newSearch(group, options)
		searches = append(searches, s)
		running.Go(func() { s.run(ctx) })
	}
	running.Wait()

	result := Result{Outcomes: make([]report.Scenario, len(scenarios))}
	for _, s := range searches {
		for i, tested := range s.scenarios {
			result.Outcomes[slices.Index(scenarios, tested)] = s.best.outcomes[i]
		}
		result.addPatches(s.best.workspace.patches())
		result.addFindings(s)
	}
	return result
}

// groupByChart groups the scenarios that share a chart, directly or through other scenarios. An edit to a chart must be
// verified in every scenario of its group.
func groupByChart(scenarios []*scenario.Scenario) (groups [][]*scenario.Scenario) {
	var workspaces []*workspace
	for _, s := range scenarios {
		var joined []*scenario.Scenario
		own := newWorkspace(s)
		for i := len(groups) - 1; i >= 0; i-- {
			if workspaces[i].sharesChartWith(own) {
				joined = append(groups[i], joined...)
				groups = slices.Delete(groups, i, i+1)
				workspaces = slices.Delete(workspaces, i, i+1)
			}
		}
		joined = append(joined, s)
		groups = append(groups, joined)
		workspaces = append(workspaces, newWorkspace(joined...))
	}
	return groups
}

func (r *Result) addPatches(patches []edit.Patch) {
	for _, patch := range patches {
		// Two scenarios may reach one file from different folders.
		at := slices.IndexFunc(r.Patches, func(other edit.Patch) bool { return other.File == patch.File })
		if at < 0 {
			r.Patches = append(r.Patches, patch)
		} else if r.Patches[at] != patch {
			const again = ": it needs further edits for another scenario; run fix again once these are made"
			r.Left = append(r.Left, userfile.Display(patch.File)+again)
		}
	}
}

func (r *Result) addFindings(s *search) {
	for _, p := range s.first.problems {
		if s.best.find(p.key()) == nil {
			r.Repaired = append(r.Repaired, p.scenario+": "+p.String())
		}
	}
	for _, p := range s.best.problems {
		reason := cmp.Or(s.rejected[p.key()], s.best.whyNotTried(p, s.Options), "the run was interrupted")
		r.Left = append(r.Left, fmt.Sprintf("%s: %s: %s", p.scenario, p, reason))
	}
}
