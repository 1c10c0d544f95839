package judge

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/internal/model/catalog"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/sys/ordered"
	"github.com/lifecycle/lifecycle/internal/text/prose"
)

// readingOrder puts the gravest cause first, and each cause's consequences right after it.
func readingOrder(faults []*fault) []*fault {
	rank := map[string]int{}
	for i, row := range catalog.Checks {
		rank[row.Name] = i
	}
	gravity := map[*fault]int{}
	effects := map[*fault][]*fault{}
	for _, f := range faults {
		effects[f.cause] = append(effects[f.cause], f)
		own := f.Severity.rank()
		if f.Allowed != "" {
			own = 0
		}
		for cause := f; cause != nil; cause = cause.cause {
			gravity[cause] = max(gravity[cause], own)
		}
	}
	// What went wrong in the run matters more to its reader than what only might.
	latent := func(f *fault) int {
		if f.static && len(effects[f]) == 0 {
			return len(definitions)
		}
		return 0
	}
	var ordered []*fault
	var walk func(*fault)
	walk = func(cause *fault) {
		slices.SortStableFunc(effects[cause], func(a, b *fault) int {
			return cmp.Or(gravity[b]-gravity[a], latent(a)-latent(b), rank[a.Check]-rank[b.Check], cmp.Compare(a.Message, b.Message), kube.CompareRefs(a.Object, b.Object))
		})
		for _, f := range effects[cause] {
			ordered = append(ordered, f)
			walk(f)
		}
	}
	walk(nil)
	return ordered
}

// caveat sums the gaps up for a headline, which has room for the two gravest kinds.
func caveat(gaps []gap) string {
	type kind struct{ noun, state string }
	var kinds []kind
	number := map[kind]int{}
	gravity := func(g gap) int {
		if g.blocking {
			return 9
		}
		if g.kind == workloadSimulated || g.kind == workloadInToolbox { // as nearly every one is on embedded
			return -1
		}
		return slices.Index([]string{"CronJob", "cleanup", "selector", "workload", "release", "hook", "controller"}, g.kind.noun)
	}
	for _, g := range slices.SortedStableFunc(slices.Values(gaps), func(a, b gap) int { return gravity(b) - gravity(a) }) {
		k := kind{g.kind.noun, g.kind.state}
		if k.state == "" {
			k = kind{"thing", "unchecked"}
		}
		kinds = ordered.Add(kinds, k)
		number[k]++
	}
	var parts []string
	rest := len(gaps)
	for _, k := range kinds[:min(2, len(kinds))] {
		if rest -= number[k]; k.noun == "" {
			parts = append(parts, k.state)
		} else {
			parts = append(parts, prose.Count(number[k], k.noun)+" "+k.state)
		}
	}
	if rest > 0 {
		parts = append(parts, fmt.Sprintf("%d more", rest))
	}
	return strings.Join(parts, ", ")
}
