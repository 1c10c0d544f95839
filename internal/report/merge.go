package report

import (
	"cmp"
	"fmt"
	"slices"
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
