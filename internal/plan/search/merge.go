package search

import (
	"slices"

	"github.com/lifecycle/lifecycle/internal/model/gotemplate/trace"
	"github.com/lifecycle/lifecycle/internal/plan/manifest"
)

// group is a Variant in the making: options that each keep their effect in one state. It is immutable.
type group struct {
	state   *state
	options []*option
}

// plus returns the group with those of some options whose values do not contradict it, and the others.
func (f *finder) plus(g group, options []*option) (_ group, left []*option) {
	for _, o := range options {
		if next := f.joined(g.state, o.state); next != nil {
			g = group{next, append(slices.Clip(g.options), o)}
		} else {
			left = append(left, o)
		}
	}
	return g, left
}

// merge adds as many options to a group as get along, in their order, and returns the others.
func (f *finder) merge(g group, options []*option) (_ group, left []*option) {
	m := &merger{finder: f, relying: map[*trace.Key][]*goal{}, state: g.state}
	for _, o := range g.options {
		m.noteGoals(o.goals)
	}
	var fitting []*option
	for _, o := range options {
		if f.ctx.Err() == nil && m.add(o) {
			fitting = append(fitting, o)
		}
	}
	m.isSpent = f.budget(stepsForBranches)
	g = m.admit(g, fitting, nil)
	return g, slices.DeleteFunc(slices.Clone(options), func(o *option) bool { return slices.Contains(g.options, o) })
}

// merger finds out which options get along: first cheaply, whether they keep each other's branches.
type merger struct {
	*finder
	state *state
	// relying holds, by key, the goals that a change there may take away.
	relying map[*trace.Key][]*goal
	isSpent func() bool
}

func (m *merger) noteGoals(goals []*goal) {
	for _, g := range goals {
		for _, key := range m.reach(g, m.state).Reasons {
			if !slices.Contains(m.relying[key], g) {
				m.relying[key] = append(m.relying[key], g)
			}
		}
	}
}

func (m *merger) add(o *option) bool {
	next := m.joined(m.state, o.state)
	if next == nil {
		return false
	}
	atRisk := slices.Clone(o.goals)
	for _, c := range o.state.choices {
		if !slices.ContainsFunc(m.state.choices, c.equals) {
			atRisk = append(atRisk, m.relying[c.key]...)
		}
	}
	if slices.ContainsFunc(atRisk, func(g *goal) bool { return !m.reach(g, next).Reached }) {
		return false
	}
	m.state = next
	m.noteGoals(atRisk)
	return true
}

// admit adds those of some options to a group with which the chart still renders. It tries all at once, and then parts of them.
func (m *merger) admit(g group, options []*option, suspect *trace.File) group {
	if len(options) == 0 || m.ctx.Err() != nil {
		return g
	}
	whole, _ := m.plus(g, options)
	failed := m.firstFailure(whole.state, suspect)
	if failed == nil && m.keepsObjects(whole) {
		return whole
	}
	onlyBranches := !slices.ContainsFunc(options, func(o *option) bool { return o.renders || len(o.goals) == 0 })
	if len(options) == 1 || onlyBranches && m.isSpent() {
		return g
	}
	first, second := options[:len(options)/2], options[len(options)/2:]
	if failed != nil {
		suspect = failed.file
		if others, blamed := splitByBlame(options, g.state, failed.Reasons); len(others) > 0 && len(blamed) > 0 {
			first, second = others, blamed
		}
	}
	return m.admit(m.admit(g, first, suspect), second, suspect)
}

// splitByBlame separates the options that set one of the keys, beyond what a state already does.
func splitByBlame(options []*option, s *state, keys []*trace.Key) (others, blamed []*option) {
	isBlamed := func(c choice) bool {
		return slices.ContainsFunc(keys, func(key *trace.Key) bool { return key.Within(c.key) }) &&
			!slices.ContainsFunc(s.choices, c.equals)
	}
	for _, o := range options {
		if slices.ContainsFunc(o.state.choices, isBlamed) {
			blamed = append(blamed, o)
		} else {
			others = append(others, o)
		}
	}
	return others, blamed
}

// keepsObjects reports whether a group still has what each option that needs a lifecycle brings on its own.
func (f *finder) keepsObjects(g group) bool {
	var docs []manifest.Doc
	for _, o := range g.options {
		if o.life == NoLife {
			continue
		}
		if docs == nil {
			docs = f.objectsOf(g.state)
		}
		for _, brought := range o.brings {
			if !slices.ContainsFunc(docs, func(doc manifest.Doc) bool { return isLike(doc, brought) }) {
				return false
			}
		}
	}
	return true
}

// confirm renders a group with Helm, and adds the variant to the result. If Helm refuses it, the options at fault are left
// out. The first of the options, up to known, are not in doubt.
func (f *finder) confirm(g group, known int, purpose Purpose, live bool) group {
	kept, _ := f.plus(group{state: f.defaults}, g.options[:known])
	var confirmed *Variant
	for parts := [][]*option{g.options[known:]}; len(parts) > 0 && f.ctx.Err() == nil; {
		part := parts[0]
		parts = parts[1:]
		trial, _ := f.plus(kept, part)
		v, err := f.render(trial.asVariant(purpose, live))
		if err == nil {
			kept, confirmed = trial, &v
			continue
		}
		f.refusals++
		if len(part) > 1 && f.refusals < f.bounds.refusals {
			parts = slices.Insert(parts, 0, part[:len(part)/2], part[len(part)/2:])
			continue
		}
		for _, o := range part {
			o.refusal = err.Error()
		}
	}
	if confirmed != nil {
		f.Variants = append(f.Variants, *confirmed)
		for _, o := range kept.options {
			o.confirmed = true
		}
	}
	return kept
}

func (g group) asVariant(purpose Purpose, live bool) Variant {
	v := Variant{Purpose: purpose, Settings: g.state.settings(), Upgrade: g.state.upgrade, APIs: g.state.apis}
	for _, o := range g.options {
		v.Switches = append(v.Switches, o.asSwitch())
		if live {
			v.Life = max(v.Life, o.life)
		}
	}
	return v
}
