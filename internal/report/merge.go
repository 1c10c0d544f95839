package report

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/lifecycle/lifecycle/internal/sys/ordered"
)

// Merge joins the reports of several shards or versions, ordered by scenario
// and then by version. It drops nothing: a scenario that ran twice shows twice.
func Merge(reports ...*Report) *Report {
	var scenarios []Scenario
	var shards []string
	interrupted := false
	for _, r := range reports {
		scenarios = append(scenarios, r.Scenarios...)
		shards = ordered.Add(shards, r.Shards...)
		interrupted = interrupted || r.Interrupted
	}
	slices.SortStableFunc(scenarios, func(a, b Scenario) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), a.platform().compare(b.platform()))
	})
	slices.Sort(shards)
	merged := New(scenarios...)
	merged.Shards, merged.MissingShards, merged.Interrupted = shards, merged.missingShards(reports, shards), interrupted
	for _, r := range reports {
		for _, absent := range r.Absent {
			merged.addAbsent(absent)
		}
	}
	return merged
}

// maxShards keeps a damaged report from making a list without end.
const maxShards = 10000

// missingShards lists the shards that no report has, and then those that a platform lacks.
func (r *Report) missingShards(parts []*Report, have []string) []string {
	missing := absentShards(have)
	var lacking []string
	if g := r.grid(); g != nil {
		for _, column := range g.columns {
			var own []string
			for _, part := range parts {
				if part.mayBeOn(column) {
					own = ordered.Add(own, slices.DeleteFunc(slices.Clone(part.Shards), func(shard string) bool {
						return slices.Contains(part.MissingShards, shardOn(shard, column))
					})...)
				}
			}
			for _, shard := range ordered.Without(absentShards(own), missing) {
				lacking = append(lacking, shardOn(shard, column))
			}
		}
	}
	return append(missing, lacking...)
}

func shardOn(shard string, p platform) string { return shard + " (" + p.String() + ")" }

// mayBeOn reports whether a report is a platform's. One in which nothing ran could be any's.
func (r *Report) mayBeOn(p platform) bool {
	ran := slices.DeleteFunc(slices.Clone(r.Scenarios), func(s Scenario) bool { return s.platform() == platform{} })
	return len(ran) == 0 || slices.ContainsFunc(ran, func(s Scenario) bool { return p.covers(s.platform()) })
}

// absentShards returns what it takes to complete a set of "I/N".
func absentShards(have []string) []string {
	var counts []int
	for _, shard := range have {
		var i, n int
		if _, err := fmt.Sscanf(shard, "%d/%d", &i, &n); err == nil && n <= maxShards {
			counts = ordered.Add(counts, n)
		}
	}
	var all []string
	for _, n := range counts {
		for i := 1; i <= n; i++ {
			all = append(all, fmt.Sprintf("%d/%d", i, n))
		}
	}
	return ordered.Without(all, have)
}
