package assert

import (
	"cmp"
	"slices"
	"strings"
)

// readingOrder puts the gravest cause first, and each cause's consequences right after it.
func readingOrder(faults []*fault) []*fault {
	rank := map[string]int{}
	for i, d := range definitions {
		rank[d.name] = i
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
	var ordered []*fault
	var walk func(*fault)
	walk = func(cause *fault) {
		slices.SortStableFunc(effects[cause], func(a, b *fault) int {
			return cmp.Or(gravity[b]-gravity[a], rank[a.Check]-rank[b.Check], cmp.Compare(a.Message, b.Message), compareRefs(a.Object, b.Object))
		})
		for _, f := range effects[cause] {
			ordered = append(ordered, f)
			walk(f)
		}
	}
	walk(nil)
	return ordered
}

// caveat sums the gaps up for a headline.
func caveat(gaps []gap) string {
	type kind struct{ noun, state string }
	var kinds []kind
	number := map[kind]int{}
	for _, g := range gaps {
		k := kind{g.noun, g.state}
		if k.state == "" {
			k = kind{"thing", "unchecked"}
		}
		kinds = appendNew(kinds, k)
		number[k]++
	}
	var parts []string
	for _, k := range kinds {
		if k.noun == "" {
			parts = append(parts, k.state)
		} else {
			parts = append(parts, count(number[k], k.noun)+" "+k.state)
		}
	}
	return strings.Join(parts, ", ")
}
