package report

import (
	"slices"

	"github.com/lifecycle/lifecycle/internal/sys/ordered"
)

// Grid is a table with a row for each scenario and a column for each platform.
type Grid struct {
	Columns []Platform
	Rows    []GridRow
}

// GridRow holds the runs of one scenario.
type GridRow struct {
	Name string `json:"name"`
	// Cells holds an index into Report.Scenarios for each column, or NoRun.
	// If the scenario ran twice on a platform, it is the run with the worse verdict.
	Cells []int `json:"cells"`
}

// NoRun is the cell of a scenario that did not run on a platform.
const NoRun = -1

// Grid returns the table of scenarios and platforms. It returns nil unless the report merges runs on several platforms.
func (r *Report) Grid() *Grid {
	grid := &Grid{Columns: r.platforms()}
	if len(grid.Columns) < 2 {
		return nil
	}
	cellsByName := map[string][]int{}
	for i := range r.Scenarios {
		s := &r.Scenarios[i]
		cells, hasRow := cellsByName[s.Name]
		if !hasRow {
			cells = slices.Repeat([]int{NoRun}, len(grid.Columns))
			cellsByName[s.Name] = cells
			grid.Rows = append(grid.Rows, GridRow{Name: s.Name, Cells: cells})
		}
		for c, column := range grid.Columns {
			isWorstSoFar := cells[c] == NoRun || VerdictRank(s.Verdict) > VerdictRank(r.Scenarios[cells[c]].Verdict)
			if isWorstSoFar && column.Covers(s.Platform()) {
				cells[c] = i
			}
		}
	}
	// A single run has several Helm versions too, if its scenarios use different installers. That needs no grid.
	eachRanOnce := len(grid.Rows) == len(r.Scenarios)
	if eachRanOnce && differOnlyInHelm(grid.Columns) {
		return nil
	}
	return grid
}

// platforms returns the platforms of the scenarios, sorted. It leaves out any that another one covers.
func (r *Report) platforms() []Platform {
	var all []Platform
	for i := range r.Scenarios {
		all = ordered.Add(all, r.Scenarios[i].Platform())
	}
	var distinct []Platform
	for _, p := range all {
		if !slices.ContainsFunc(all, func(other Platform) bool { return other != p && other.Covers(p) }) {
			distinct = append(distinct, p)
		}
	}
	slices.SortFunc(distinct, Platform.Compare)
	return distinct
}

func differOnlyInHelm(platforms []Platform) bool {
	first := platforms[0]
	return !slices.ContainsFunc(platforms, func(p Platform) bool {
		return p.Cluster != first.Cluster || p.Kubernetes != first.Kubernetes
	})
}
