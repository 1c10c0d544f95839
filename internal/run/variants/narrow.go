package variants

import (
	"cmp"
	"context"
	"slices"

	"github.com/lifecycle/lifecycle/internal/plan/search"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// Judge returns the faults that the render of a variant shows. The zero Variant stands for the scenario's own values.
type Judge func(*record.Search, record.Variant) []record.RenderFault

// narrower finds the fewest values for the faults that renders show. A variant combines many values, and whoever judges a
// recording has no chart to render, so this is done while it is recorded.
type narrower struct {
	*Set
	search *record.Search
	judge  Judge
	// renders is how many more the narrower may make.
	renders int
	// trials are the narrowed variants so far.
	trials []*trial
	// plain counts, for each check, the faults that turned out to need no more than the switch that brings their object.
	plain map[string]int
}

// trial is a render with its faults.
type trial struct {
	recorded record.Variant
	faults   []record.RenderFault
}

// sighting is a fault with the first variant that shows it.
type sighting struct {
	record.RenderFault
	variant search.Variant
}

// narrowAll returns a variant with the fewest values for each fault that needs one, errors first, as far as the bound allows.
// recorded has an element for each of variants.
func (n *narrower) narrowAll(ctx context.Context, variants []search.Variant, recorded []record.Variant) []record.Variant {
	seen := map[string]bool{}
	for _, fault := range n.judge(n.search, record.Variant{}) {
		seen[fault.Key] = true
	}
	var sightings []sighting
	for i, v := range variants {
		for _, fault := range n.judge(n.search, recorded[i]) {
			if !seen[fault.Key] {
				sightings = append(sightings, sighting{fault, v})
			}
			seen[fault.Key] = true
		}
	}
	urgency := map[bool]int{true: 0, false: 1}
	slices.SortStableFunc(sightings, func(a, b sighting) int { return cmp.Compare(urgency[a.IsError], urgency[b.IsError]) })
	for _, one := range sightings {
		n.narrow(ctx, one)
	}

	var narrowed []record.Variant
	for _, t := range n.trials {
		narrowed = append(narrowed, t.recorded)
	}
	return narrowed
}

// narrow finds the fewest values for one fault, and adds the fault's object to the About of the trial that has them.
func (n *narrower) narrow(ctx context.Context, one sighting) {
	if slices.ContainsFunc(n.trials, func(t *trial) bool { return t.claim(one.Key) }) || n.renders <= 0 {
		return
	}
	var last *trial
	shows := func(v search.Variant) bool {
		n.renders--
		t := &trial{recorded: n.describeVariant(v, n.search.Base.Files)}
		t.recorded.Settings = recordSettings(one.variant, v.Settings)
		t.faults = n.judge(n.search, t.recorded)
		if len(v.Settings) == 0 || !t.claim(one.Key) {
			return false
		}
		last = t
		return true
	}
	showsWith := func(switches []search.Switch) (search.Variant, bool) {
		v, err := n.found.Combine(switches...)
		return v, err == nil && shows(v)
	}

	// The likeliest values are those that bring the object, and next those that bring no object and only change some.
	var own []search.Switch
	if bringing := switchFor(one.variant, one.Object); bringing != nil {
		// A chart may have dozens of such warnings. After a few, the switches are trusted.
		const enoughExamples = 2
		if !one.IsError && one.variant.Purpose == search.SwitchOn && n.plain[one.Check] >= enoughExamples {
			return
		}
		own = append(own, *bringing)
		if _, isEnough := showsWith(own); isEnough {
			n.plain[one.Check]++
			n.trials = append(n.trials, last)
			return
		}
	}
	changing := slices.DeleteFunc(slices.Clone(one.variant.Switches), func(s search.Switch) bool { return len(s.Brings) > 0 })
	start, isEnough := showsWith(slices.Concat(own, changing))
	if !isEnough {
		start = one.variant
		isEnough = shows(start)
	}
	if isEnough {
		n.found.Narrow(ctx, start, shows) // shows keeps its last success, which is the narrowest
		n.trials = append(n.trials, last)
	}
}

// claim reports whether the trial shows a fault. If so, the trial is judged for that fault's objects from then on.
func (t *trial) claim(key string) (shows bool) {
	for _, fault := range t.faults {
		if fault.Key == key {
			t.recorded.About = append(t.recorded.About, fault.Object)
			shows = true
		}
	}
	return shows
}

// switchFor returns the switch of a variant that brings an object with the fewest values, or nil.
func switchFor(v search.Variant, object record.Ref) *search.Switch {
	var fewest *search.Switch
	for i, one := range v.Switches {
		brings := slices.ContainsFunc(one.Brings, func(o search.Object) bool { return isSame(o.Ref, object) })
		if brings && (fewest == nil || len(one.Settings) < len(fewest.Settings)) {
			fewest = &v.Switches[i]
		}
	}
	return fewest
}
