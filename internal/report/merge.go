package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
)

// Merge joins the reports of several shards or versions, ordered by scenario
// and then by version. It drops nothing: a scenario that ran twice shows twice.
func Merge(reports ...*Report) *Report {
	var scenarios []Scenario
	var shards []string
	interrupted := false
	for _, r := range reports {
		scenarios = append(scenarios, r.Scenarios...)
		shards = union(shards, r.Shards)
		interrupted = interrupted || r.Interrupted
	}
	slices.SortStableFunc(scenarios, func(a, b Scenario) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), a.platform().compare(b.platform()))
	})
	slices.Sort(shards)
	merged := New(scenarios...)
	merged.Shards, merged.MissingShards, merged.Interrupted = shards, missingShards(shards), interrupted
	return merged
}

// maxShards keeps a damaged report from making a list without end.
const maxShards = 10000

func missingShards(have []string) []string {
	var counts []int
	for _, shard := range have {
		var i, n int
		if _, err := fmt.Sscanf(shard, "%d/%d", &i, &n); err == nil && n <= maxShards {
			counts = union(counts, []int{n})
		}
	}
	var all []string
	for _, n := range counts {
		for i := 1; i <= n; i++ {
			all = append(all, fmt.Sprintf("%d/%d", i, n))
		}
	}
	return without(all, have)
}

// platform is what a scenario ran on.
type platform struct{ cluster, kubernetes, helm string }

func (s *Scenario) platform() platform { return platform{s.Cluster, s.Kubernetes, s.Helm} }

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
	name string
	// cells are indexes into Report.Scenarios, and -1 where the scenario did not run.
	cells []int
}

// grid returns nil unless the scenarios ran on more than one platform.
func (r *Report) grid() *grid {
	var platforms []platform
	for i := range r.Scenarios {
		platforms = union(platforms, []platform{r.Scenarios[i].platform()})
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
		cells := g.rows[rows[s.Name]].cells
		for c, column := range g.columns {
			if column.covers(s.platform()) && (cells[c] < 0 || gravity(s.Verdict) > gravity(r.Scenarios[cells[c]].Verdict)) {
				cells[c] = i
			}
		}
	}
	return g
}
