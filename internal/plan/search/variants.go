package search

import (
	"cmp"
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/internal/model/gotemplate/trace"
	"github.com/lifecycle/lifecycle/internal/plan/search/guess"
)

// makeVariants merges the options into variants, and adds the variants of the other purposes.
func (f *finder) makeVariants() {
	f.rateOptions()
	f.addLiveVariants()
	if f.options.OnlyHooks {
		return
	}
	f.addSwitchedOff()
	f.addRenderOnly()
	for _, wide := range f.wideGroups() {
		f.addFills(wide)
		f.addRenames(wide)
	}
}

// pending returns the options that are in no variant yet, and that wanted accepts.
func (f *finder) pending(wanted func(*option) bool) []*option {
	return slices.DeleteFunc(slices.Clone(f.found), func(o *option) bool {
		isEmpty := o.state.id() == f.defaults.id()
		return o.confirmed || o.refusal != "" || isEmpty || !wanted(o)
	})
}

// addLiveVariants merges the options that need a lifecycle. Made-up values may keep a release from installing, so options
// with such values stay apart from those without.
func (f *finder) addLiveVariants() {
	for count := 0; f.ctx.Err() == nil; count++ {
		live := f.pending(func(o *option) bool { return o.life > NoLife })
		if len(live) == 0 || count >= f.bounds.withHooks || count >= f.bounds.withLife && live[0].life < Hook {
			return
		}
		first := live[0].state
		g, _ := f.merge(group{state: f.defaults}, slices.DeleteFunc(live, func(o *option) bool {
			return o.state.isInvented() != first.isInvented() || o.state.upgrade != first.upgrade
		}))
		if len(g.options) == 0 {
			return
		}
		f.confirm(g, 0, SwitchOn, true)
	}
}

// addRenderOnly merges all other options. Those that only turn something off stay apart, since a user who does that may
// supply it in another way.
func (f *finder) addRenderOnly() {
	isOff := func(o *option) bool { return !o.hasNewObject && o.state.turnsOff() }
	for round := range f.bounds.renderOnly {
		options := f.pending(func(o *option) bool { return !isOff(o) && !o.state.upgrade })
		// After the first, a variant of mere branches is only worth its render in a thorough search.
		if round > 0 && !f.options.Thorough && !slices.ContainsFunc(options, func(o *option) bool { return o.hasNewObject }) {
			break
		}
		f.mergeAndConfirm(options, SwitchOn)
	}
	f.mergeAndConfirm(f.pending(func(o *option) bool { return o.state.upgrade && o.hasNewObject }), SwitchOn)
	for range f.bounds.effort {
		f.mergeAndConfirm(f.pending(func(o *option) bool { return isOff(o) && !o.state.upgrade }), SwitchOff)
	}
}

func (f *finder) mergeAndConfirm(options []*option, purpose Purpose) {
	if len(options) == 0 {
		return
	}
	g, left := f.merge(group{state: f.defaults}, options)
	isSpent := f.budget(stepsForBranches / 2)
	var repaired []*option
	for _, o := range left {
		if !o.renders && !isSpent() && f.joined(g.state, o.state) != nil && f.repair(o) {
			repaired = append(repaired, o)
		}
	}
	if g, _ = f.merge(g, repaired); f.differs(g.state, f.defaults) {
		f.confirm(g, 0, purpose, false)
	}
}

// repair supplies what an option for mere branches requires, and reports whether that has changed it.
func (f *finder) repair(o *option) bool {
	result := f.solve(task{goals: o.goals, mustRender: true}, o.state)
	changed := result.solved && result.state.id() != o.state.id()
	if o.renders = result.solved; o.renders {
		o.state = result.state
	} else {
		o.refusal = result.problem()
	}
	return changed
}

// differs reports whether anything renders differently in two states.
func (f *finder) differs(a, b *state) bool {
	files := f.filesOf(a)
	return !slices.Equal(files, f.filesOf(b)) || slices.ContainsFunc(files, func(file *trace.File) bool {
		return givesObjects(file) && f.runOf(file, a).Output != f.runOf(file, b).Output
	})
}

// wideGroups returns groups that have as many objects as possible, for the purposes that concern every object. There is a
// further one only for delete hooks that cannot be in the first.
func (f *finder) wideGroups() (groups []group) {
	options := slices.DeleteFunc(slices.Clone(f.found), func(o *option) bool {
		isInSubchart := len(o.goals[0].File.Chart.Path) > 0 && !f.options.Thorough
		return !o.confirmed || !o.hasNewObject || o.state.upgrade || o.life < Hook && (isInSubchart || o.state.turnsOff())
	})
	for len(groups) == 0 || len(groups) <= f.bounds.effort && len(options) > 0 {
		var g group
		g, options = f.merge(group{state: f.defaults}, options)
		options = slices.DeleteFunc(options, func(o *option) bool {
			return !o.bringsHook() || o.life < DeleteHook && !f.options.Thorough
		})
		groups = append(groups, g)
	}
	return groups
}

// unsetKeys returns the keys that the templates read in a state, that hold nothing, and that the user has not set.
func (f *finder) unsetKeys(s *state, wanted func(*trace.Key) bool) (keys []*trace.Key) {
	seen := map[*trace.Key]bool{}
	for _, file := range f.filesOf(s) {
		for _, key := range f.runOf(file, s).Reads {
			if seen[key] || key.Parent == nil || key.Root() != f.program.Values {
				continue
			}
			seen[key] = true
			if wanted(key) && isEmpty(s.valueAt(key)) && s.hasRoomFor(key) && !f.isGiven(key) && !isInList(key) {
				keys = append(keys, key)
			}
		}
	}
	slices.SortFunc(keys, func(a, b *trace.Key) int { return cmp.Compare(a.String(), b.String()) })
	return keys
}

func isEmpty(value any) bool {
	list, isList := value.([]any)
	table, isMap := value.(map[string]any)
	return value == nil || value == "" || isList && len(list) == 0 || isMap && len(table) == 0
}

func isInList(key *trace.Key) bool {
	return slices.ContainsFunc(key.Steps(), func(step *trace.Key) bool { return step.Index >= 0 })
}

func isGlobal(key *trace.Key) bool { return key.Steps()[0].Name == "global" }

// addFills fills the lists and maps that users fill. The globals have a variant of their own: a pod that ignores one would
// not show that while its own key is filled.
func (f *finder) addFills(wide group) {
	for _, global := range []bool{false, true} {
		keys := f.unsetKeys(wide.state, func(key *trace.Key) bool { return isGlobal(key) == global })
		f.addSettings(wide, Fill, keys, func(key *trace.Key) []any { return guess.Fills(key, wide.state.valueAt(key)) })
	}
}

// addRenames overrides the namespace, and apart from that the names, so that a finding names only one of the two.
func (f *finder) addRenames(wide group) {
	isNamespace := func(key *trace.Key) bool { return key.Name == "namespaceOverride" }
	f.addSettings(wide, Rename, f.unsetKeys(wide.state, isNamespace), func(*trace.Key) []any { return []any{guess.Example} })
	isName := func(key *trace.Key) bool {
		// A ServiceAccount that the chart does not make is the user's own.
		isAccount := key.Name == "name" && strings.HasSuffix(strings.ToLower(key.Parent.Name), "serviceaccount")
		return key.Name == "fullnameOverride" || isAccount && wide.state.valueAt(key.Parent.At("create")) == true
	}
	f.addSettings(wide, Rename, f.unsetKeys(wide.state, isName), func(key *trace.Key) []any { return []any{guess.Name(key)} })
}

// addSettings adds a variant of a group with made-up values for some keys, if they change anything.
func (f *finder) addSettings(wide group, purpose Purpose, keys []*trace.Key, valuesOf func(*trace.Key) []any) {
	if g := f.withFirstAccepted(wide, keys, valuesOf); f.differs(g.state, wide.state) {
		f.confirm(g, len(wide.options), purpose, false)
	}
}

// withFirstAccepted returns a group in which each of some keys has the first of its made-up values that the chart takes.
func (f *finder) withFirstAccepted(g group, keys []*trace.Key, valuesOf func(*trace.Key) []any) group {
	for shape := 0; ; shape++ {
		var options []*option
		for _, key := range keys {
			if _, isSet := g.state.choiceAt(key); !isSet && shape < len(valuesOf(key)) {
				options = append(options, &option{state: f.with(f.defaults, choose(key, valuesOf(key)[shape], guess.Invented))})
			}
		}
		if len(options) == 0 {
			return g
		}
		g, _ = f.merge(g, options)
	}
}
