package search

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/internal/model/gotemplate/trace"
	"github.com/lifecycle/lifecycle/internal/plan/search/guess"
)

// choice is a value for a key. Unlike a Setting, it can be for an item within a list.
type choice struct {
	key    *trace.Key
	value  any
	origin guess.Origin
	// text tells the values for one key apart.
	text string
}

func choose(key *trace.Key, value any, from guess.Origin) choice {
	return choice{key: key, value: value, origin: from, text: fmt.Sprintf("%#v", value)} // int64(1) and 1.0 are the same
}

func (c choice) cost() int {
	return [...]int{guess.Offered: 2, guess.Presumed: 2, guess.Invented: 3, guess.Cleared: 5}[c.origin]
}

// wasPresumedWrong reports whether a value that was taken for a boolean has since turned out to be none.
func (c choice) wasPresumedWrong() bool {
	return c.origin == guess.Presumed && guess.IsNoBoolean(c.key)
}

func (c choice) equals(other choice) bool { return c.key == other.key && c.text == other.text }

// state is a release with some choices. It is immutable.
type state struct {
	// choices are sorted by key, so a list comes before its items.
	choices []choice
	upgrade bool
	// apis are served besides those of the options. They are sorted.
	apis []string
	// values are the defaults with the user's values and the choices.
	values map[string]any
}

func (s *state) id() string {
	var id strings.Builder
	for _, c := range s.choices {
		id.WriteString(c.key.String() + "=" + c.text + "\n")
	}
	return fmt.Sprint(id.String(), s.upgrade, s.apis)
}

func (s *state) cost() (sum int) {
	for _, c := range s.choices {
		sum += c.cost()
	}
	return sum + len(s.apis)
}

func (s *state) choiceAt(key *trace.Key) (choice, bool) {
	at := slices.IndexFunc(s.choices, func(c choice) bool { return c.key == key })
	if at < 0 {
		return choice{}, false
	}
	return s.choices[at], true
}

func (s *state) isInvented() bool {
	return slices.ContainsFunc(s.choices, func(c choice) bool { return c.origin >= guess.Invented })
}

// turnsOff reports whether a choice sets a value to false.
func (s *state) turnsOff() bool {
	return slices.ContainsFunc(s.choices, func(c choice) bool { return c.value == false })
}

// valueAt returns the value at a key, or nil.
func (s *state) valueAt(key *trace.Key) any { return valueAt(s.values, key) }

func valueAt(values map[string]any, key *trace.Key) any {
	if key.Parent == nil {
		return values
	}
	switch parent := valueAt(values, key.Parent).(type) {
	case map[string]any:
		if key.Index < 0 {
			return parent[key.Name]
		}
	case []any:
		if key.Index >= 0 && key.Index < len(parent) {
			return parent[key.Index]
		}
	}
	return nil
}

// hasRoomFor reports whether a key can be set without overwriting anything above it.
func (s *state) hasRoomFor(key *trace.Key) bool {
	switch parent := s.valueAt(key.Parent).(type) {
	case map[string]any:
		return key.Index < 0
	case []any:
		return key.Index >= 0 && key.Index < len(parent)
	case nil:
		return key.Index < 0 && s.hasRoomFor(key.Parent)
	}
	return false
}

// replaced returns a copy of some data with another value at the end of some steps. It shares all that is off the way.
func replaced(data any, steps []*trace.Key, value any) any {
	if len(steps) == 0 {
		return value
	}
	step := steps[0]
	if step.Index >= 0 {
		list, _ := data.([]any)
		if list = slices.Clone(list); step.Index < len(list) {
			list[step.Index] = replaced(list[step.Index], steps[1:], value)
		}
		return list
	}
	table, _ := data.(map[string]any)
	copied := make(map[string]any, len(table)+1)
	maps.Copy(copied, table)
	if copied[step.Name] = replaced(table[step.Name], steps[1:], value); copied[step.Name] == nil {
		delete(copied, step.Name) // as Helm does for null
	}
	return copied
}

// with returns a state with further choices. Each replaces those at and below its key.
func (f *finder) with(s *state, choices ...choice) *state {
	next := &state{choices: slices.Clone(s.choices), upgrade: s.upgrade, apis: s.apis, values: s.values}
	for _, c := range choices {
		if c.key.Root() == f.program.Release {
			next.upgrade = true
			continue
		}
		if c.key.Parent == f.program.APIs {
			next.apis = union(next.apis, []string{c.key.Name})
			continue
		}
		next.choices = append(slices.DeleteFunc(next.choices, func(old choice) bool { return old.key.Within(c.key) }), c)
		c.key.IsChosen = true
		steps := c.key.Steps()
		next.values = replaced(next.values, steps, c.value).(map[string]any)
		if steps[0].Name != "global" {
			continue
		}
		for _, subchart := range f.scopes[1:] { // Helm copies the globals into each
			above := f.program.Values.At(subchart.Path...).Steps()
			next.values = replaced(next.values, append(above, steps...), c.value).(map[string]any)
		}
	}
	slices.SortFunc(next.choices, func(a, b choice) int { return cmp.Compare(a.key.String(), b.key.String()) })
	return next
}

// without returns a state that lacks the choice at a key.
func (f *finder) without(s *state, key *trace.Key) *state {
	next := f.with(f.defaults, slices.DeleteFunc(slices.Clone(s.choices), func(c choice) bool { return c.key == key })...)
	next.upgrade, next.apis = s.upgrade, s.apis
	return next
}

// joined returns a state with the choices of two, or nil if they contradict each other.
func (f *finder) joined(a, b *state) *state {
	var added []choice
	for _, c := range b.choices {
		if slices.ContainsFunc(a.choices, c.equals) {
			continue
		}
		overlaps := func(other choice) bool {
			return (other.key.Within(c.key) || c.key.Within(other.key)) && !slices.ContainsFunc(b.choices, other.equals)
		}
		if slices.ContainsFunc(a.choices, overlaps) {
			return nil
		}
		added = append(added, c)
	}
	next := f.with(a, added...)
	next.upgrade = a.upgrade || b.upgrade
	next.apis = union(a.apis, b.apis)
	return next
}

func union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

// settings returns the choices as a user would give them. A choice within a list, or within a made-up map, sets all of that.
func (s *state) settings() (all Settings) {
	var last *trace.Key
	for _, c := range s.choices {
		key := c.key
		for above := key; above.Parent != nil; above = above.Parent {
			if above.Index >= 0 {
				key = above.Parent
			} else if _, isChosen := s.choiceAt(above); isChosen {
				key = above
			}
		}
		if key != last {
			all = append(all, Setting{Path: pathOf(key), Value: s.valueAt(key)})
		}
		last = key
		all[len(all)-1].Invented = all[len(all)-1].Invented || c.origin >= guess.Invented
	}
	return Merged(all)
}

// pathOf returns the names that lead to a key outside any list.
func pathOf(key *trace.Key) (names []string) {
	for _, step := range key.Steps() {
		names = append(names, step.Name)
	}
	return names
}

// isGiven reports whether setting a key would change a value of the user's.
func (f *finder) isGiven(key *trace.Key) bool {
	if f.exploring {
		return false
	}
	steps := key.Steps()
	if steps[0].Name != "global" {
		return gives(f.release.Values, steps)
	}
	return slices.ContainsFunc(f.scopes, func(c *scope) bool {
		own, _ := valueAt(f.release.Values, f.program.Values.At(c.Path...)).(map[string]any)
		return gives(own, steps)
	})
}

func gives(values map[string]any, steps []*trace.Key) bool {
	value, has := values[steps[0].Name]
	if inner, isMap := value.(map[string]any); isMap && len(steps) > 1 {
		return gives(inner, steps[1:])
	}
	return has
}
