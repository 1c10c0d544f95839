package report

import (
	"cmp"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"

	"github.com/lifecycle/lifecycle/internal/model/catalog"
	"github.com/lifecycle/lifecycle/internal/sys/ordered"
)

// platform is what a scenario ran on.
type platform struct{ cluster, kubernetes, helm string }

func (s *Scenario) platform() platform {
	if s.Installer != "" { // each of these comes with its own Helm
		return platform{s.Cluster, s.Kubernetes, s.Helm + " by " + cmp.Or(catalog.Installers[s.Installer].Title, s.Installer)}
	}
	return platform{s.Cluster, s.Kubernetes, s.Helm}
}

func (p platform) parts() []string {
	var parts []string
	for _, part := range [][2]string{{"", p.cluster}, {"Kubernetes ", p.kubernetes}, {"Helm ", p.helm}} {
		if part[1] != "" {
			parts = append(parts, part[0]+part[1])
		}
	}
	return parts
}

func (p platform) String() string { return strings.Join(p.parts(), ", ") }

func (p platform) compare(q platform) int {
	return cmp.Or(cmp.Compare(p.cluster, q.cluster), compareVersions(p.kubernetes, q.kubernetes), compareVersions(p.helm, q.helm))
}

// covers reports whether q is p with some parts unknown: plain manifests have
// no Helm version, and an invalid scenario has no versions at all.
func (p platform) covers(q platform) bool {
	return cmp.Or(q.cluster, p.cluster) == p.cluster &&
		cmp.Or(q.kubernetes, p.kubernetes) == p.kubernetes && cmp.Or(q.helm, p.helm) == p.helm
}

func compareVersions(a, b string) int {
	x, errX := semver.NewVersion(a)
	y, errY := semver.NewVersion(b)
	if errX != nil || errY != nil {
		return cmp.Compare(a, b)
	}
	return x.Compare(y)
}

// grid is the scenario × version table.
type grid struct {
	columns []platform
	rows    []gridRow
}

type gridRow struct {
	Name string `json:"name"`
	// Cells are indexes into Report.Scenarios, and -1 where the scenario did not run.
	Cells []int `json:"cells"`
}

// grid returns nil unless the scenarios ran on more than one platform, and some scenario did.
func (r *Report) grid() *grid {
	var platforms []platform
	for i := range r.Scenarios {
		platforms = ordered.Add(platforms, r.Scenarios[i].platform())
	}
	g := &grid{}
	for _, p := range platforms {
		if !slices.ContainsFunc(platforms, func(q platform) bool { return q != p && q.covers(p) }) {
			g.columns = append(g.columns, p)
		}
	}
	if len(g.columns) < 2 {
		return nil
	}
	slices.SortFunc(g.columns, platform.compare)
	rows := map[string]int{}
	for i := range r.Scenarios {
		s := &r.Scenarios[i]
		if _, ok := rows[s.Name]; !ok {
			rows[s.Name] = len(g.rows)
			g.rows = append(g.rows, gridRow{s.Name, slices.Repeat([]int{-1}, len(g.columns))})
		}
		cells := g.rows[rows[s.Name]].Cells
		for c, column := range g.columns {
			if column.covers(s.platform()) && (cells[c] < 0 || gravity(s.Verdict) > gravity(r.Scenarios[cells[c]].Verdict)) {
				cells[c] = i
			}
		}
	}
	// Within one run, only the installers' Helms differ, and each scenario has one cell.
	if len(g.rows) == len(r.Scenarios) && !slices.ContainsFunc(g.columns, func(p platform) bool {
		return p.cluster != g.columns[0].cluster || p.kubernetes != g.columns[0].kubernetes
	}) {
		return nil
	}
	return g
}
