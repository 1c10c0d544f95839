package compare

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/lifecycle/lifecycle/internal/report"
	"github.com/lifecycle/lifecycle/internal/sys/ordered"
)

// maxShards limits the N in a shard "I/N", so that a damaged report cannot cause an endless list of missing shards.
const maxShards = 10000

// Merge joins the reports of several shards or versions, and orders the scenarios by name and then by platform.
// It drops nothing, so a scenario that ran twice appears twice.
func Merge(reports ...*report.Report) *report.Report {
	var scenarios []report.Scenario
	for _, r := range reports {
		scenarios = append(scenarios, r.Scenarios...)
	}
	slices.SortStableFunc(scenarios, func(a, b report.Scenario) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), a.Platform().Compare(b.Platform()))
	})
	merged := report.New(scenarios...)
	for _, r := range reports {
		merged.Shards = ordered.Add(merged.Shards, r.Shards...)
		merged.Interrupted = merged.Interrupted || r.Interrupted
		for _, absent := range r.Absent {
			addAbsent(merged, absent)
		}
	}
	slices.Sort(merged.Shards)
	merged.MissingShards = missingShards(merged, reports)
	if len(merged.MissingShards) > 0 {
		merged.UnusedAllow = nil // a missing shard may use them
	}
	return merged
}

// missingShards lists the shards that none of the reports has, followed by those that only some platforms lack.
func missingShards(merged *report.Report, reports []*report.Report) []string {
	missingEverywhere := shardsToComplete(merged.Shards)
	grid := merged.Grid()
	if grid == nil {
		return missingEverywhere
	}
	missing := slices.Clone(missingEverywhere)
	for _, platform := range grid.Columns {
		missingHere := shardsToComplete(shardsRunOn(platform, reports))
		for _, shard := range ordered.Without(missingHere, missingEverywhere) {
			missing = append(missing, withPlatform(shard, platform))
		}
	}
	return missing
}

// shardsRunOn returns the shards that the reports cover for one platform.
func shardsRunOn(platform report.Platform, reports []*report.Report) []string {
	var shards []string
	for _, r := range reports {
		if !mayHaveRunOn(r, platform) {
			continue
		}
		for _, shard := range r.Shards {
			// A report that is itself a merge may have the shard only for other platforms.
			if !slices.Contains(r.MissingShards, withPlatform(shard, platform)) {
				shards = ordered.Add(shards, shard)
			}
		}
	}
	return shards
}

func withPlatform(shard string, platform report.Platform) string {
	return shard + " (" + platform.String() + ")"
}

// mayHaveRunOn reports whether a report has a scenario that ran on a platform.
// It is also true if no scenario ran, because such a report may belong to any platform.
func mayHaveRunOn(r *report.Report, platform report.Platform) bool {
	anyRan := false
	for _, s := range r.Scenarios {
		if s.Platform() == (report.Platform{}) {
			continue
		}
		if platform.Covers(s.Platform()) {
			return true
		}
		anyRan = true
	}
	return !anyRan
}

// shardsToComplete returns the shards that a set lacks. For example, it returns "1/3" and "3/3" for "2/3".
func shardsToComplete(shards []string) []string {
	var totals []int
	for _, shard := range shards {
		var number, total int
		if _, err := fmt.Sscanf(shard, "%d/%d", &number, &total); err == nil && total <= maxShards {
			totals = ordered.Add(totals, total)
		}
	}
	var complete []string
	for _, total := range totals {
		for number := 1; number <= total; number++ {
			complete = append(complete, fmt.Sprintf("%d/%d", number, total))
		}
	}
	return ordered.Without(complete, shards)
}
