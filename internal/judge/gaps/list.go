package gaps

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/internal/model/catalog"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/sys/ordered"
	"github.com/lifecycle/lifecycle/internal/text/prose"
)

// List holds the gaps of all lifecycles of a scenario, without repeats. Its zero value is an empty list.
type List struct {
	gaps []*Gap
	// seen holds a key for each gap that was added. In its message, a "*" replaces each random namespace.
	seen map[gapKey]bool
	// ordinaryTypes are the types of the gaps that the ordinary lifecycle had.
	ordinaryTypes []catalog.Gap
}

type gapKey struct {
	message  string
	blocking bool
}

// All returns the gaps in the order in which they were added.
func (l *List) All() []*Gap { return l.gaps }

// Add adds the gaps of one release in one lifecycle, and returns those that are new.
func (l *List) Add(rel *index.Release, found []*Gap) []*Gap {
	if l.seen == nil {
		l.seen = map[gapKey]bool{}
	}
	var added []*Gap
	for _, gap := range found {
		if l.addsNothingInVariant(gap) {
			continue
		}
		if rel.Probe == "" {
			l.ordinaryTypes = ordered.Add(l.ordinaryTypes, gap.Type)
		}
		// What the cluster cannot run is the same in every lifecycle, whatever the objects are called there.
		knownLimit := rel.Probe != "" && !gap.Blocking && gap.Type.ClusterLimit && slices.Contains(l.ordinaryTypes, gap.Type)
		key := gapKey{message: rel.Portable(gap.Message), blocking: gap.Blocking}
		if knownLimit || gap.hidden || l.seen[key] {
			continue
		}
		l.seen[key] = true
		gap.probe = rel.Probe
		added = append(added, gap)
	}
	l.gaps = append(l.gaps, added...)
	return added
}

// Headline sums up the gaps that are not allowed, as in "2 controllers not run, no audit log, 3 other gaps".
func (l *List) Headline() string {
	const mostTopics = 2
	type topic struct{ noun, state string }

	gaps := slices.DeleteFunc(slices.Clone(l.gaps), func(gap *Gap) bool { return gap.Allowed != "" })
	slices.SortStableFunc(gaps, func(a, b *Gap) int { return cmp.Compare(b.priority(), a.priority()) })
	var topics []topic
	counts := map[topic]int{}
	for _, gap := range gaps {
		t := topic{noun: gap.Type.Noun, state: gap.Type.State}
		if t.state == "" { // a kind that only a later version knows
			t = topic{noun: "gap", state: "of an unknown kind"}
		}
		topics = ordered.Add(topics, t)
		counts[t]++
	}

	var parts []string
	unnamed := len(gaps)
	for _, t := range topics[:min(mostTopics, len(topics))] {
		unnamed -= counts[t]
		if t.noun == "" {
			parts = append(parts, t.state)
		} else {
			parts = append(parts, prose.Count(counts[t], t.noun)+" "+t.state)
		}
	}
	if unnamed > 0 {
		parts = append(parts, prose.Count(unnamed, "other gap"))
	}
	return strings.Join(parts, ", ")
}

// priority orders gaps for a headline. A blocking gap comes before all others.
func (g *Gap) priority() int {
	if g.Blocking {
		return math.MaxInt
	}
	return g.Type.Priority
}
