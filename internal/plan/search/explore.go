package search

import (
	"context"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/internal/model/gotemplate/trace"
	"github.com/lifecycle/lifecycle/internal/plan/chart"
	"github.com/lifecycle/lifecycle/internal/plan/search/guess"
	"github.com/lifecycle/lifecycle/internal/text/prose"
)

// Explorer suggests the values under which an edit to a chart should be checked. Other users give other values, so unlike
// Find it also changes those of the release. It is not safe for concurrent use.
type Explorer struct {
	*Result
	f        *finder
	searched bool
}

// NewExplorer reads a release. It renders nothing yet.
func NewExplorer(ctx context.Context, release chart.Release, options Options) (*Explorer, error) {
	f, err := newFinder(ctx, release, options)
	if err != nil {
		return nil, err
	}
	f.exploring = true
	return &Explorer{Result: f.Result, f: f}, nil
}

// Everything returns variants that together have every object that some values bring, and then one with further branches.
func (e *Explorer) Everything() []Variant {
	f := e.f
	if e.searched {
		return f.Variants
	}
	e.searched = true
	f.listGoals()
	f.solveGoals()
	f.rateOptions()
	for range f.bounds.withHooks {
		f.mergeAndConfirm(f.pending(func(o *option) bool { return o.hasNewObject && !o.state.upgrade }), SwitchOn)
	}
	f.mergeAndConfirm(f.pending(func(o *option) bool { return !o.state.turnsOff() && !o.state.upgrade }), SwitchOn)
	return f.Variants
}

func (e *Explorer) stateOf(settings Settings) *state {
	var choices []choice
	for _, s := range settings {
		choices = append(choices, choose(e.f.program.Values.At(s.Path...), s.Value, guess.Offered))
	}
	return e.f.with(e.f.defaults, choices...)
}

func (e *Explorer) filesNamed(names []string) []*trace.File {
	isOther := func(file *trace.File) bool { return !slices.Contains(names, file.Name) }
	return slices.DeleteFunc(slices.Clone(e.f.program.Files), isOther)
}

// keysOf returns the keys outside lists that some files depend on in a state: first the first key of each, and so on, since
// the first keys of a file decide the most.
func (e *Explorer) keysOf(files []*trace.File, s *state) (keys []*trace.Key) {
	var lists [][]*trace.Key
	for _, file := range files {
		_, _, switches := e.f.isEnabled(e.f.scopeOf[file.Chart], s)
		lists = append(lists, slices.Concat(switches, e.f.runOf(file, s).Reads))
	}
	seen := map[*trace.Key]bool{}
	for len(lists) > 0 {
		lists = slices.DeleteFunc(lists, func(list []*trace.Key) bool { return len(list) == 0 })
		for i, list := range lists {
			key := list[0]
			lists[i] = list[1:]
			if !seen[key] && key.Parent != nil && key.Root() == e.f.program.Values && !isInList(key) {
				keys = append(keys, key)
			}
			seen[key] = true
		}
	}
	return keys
}

// Flips returns up to limit booleans and modes that each, on top of some settings, change what some files render.
func (e *Explorer) Flips(base Settings, names []string, limit int) (flips []Setting) {
	for _, c := range e.flips(e.stateOf(base), e.filesNamed(names), limit) {
		flips = append(flips, Setting{Path: pathOf(c.key), Value: c.value})
	}
	return flips
}

func (e *Explorer) flips(s *state, files []*trace.File, limit int) (flips []choice) {
	for _, key := range e.keysOf(files, s) {
		for _, c := range e.f.candidates(key, s) {
			if _, isNumber := guess.NumberOf(c.value); isNumber || c.origin >= guess.Invented || len(flips) == limit {
				continue
			}
			flipped := e.f.with(s, c)
			enabled := e.f.filesOf(flipped)
			if slices.ContainsFunc(files, func(file *trace.File) bool {
				r := e.f.runOf(file, flipped)
				return !slices.Contains(enabled, file) || r.Failure == nil && r.Output != e.f.runOf(file, s).Output
			}) {
				flips = append(flips, c)
			}
		}
	}
	return flips
}

// MarkPrefix begins each Setting.Mark.
const MarkPrefix = "made-up-"

// mostFlipsTogether bounds the booleans that are turned on to reach further lists and maps.
const mostFlipsTogether = 64

// Marked returns further settings for each sort of value that some files take from the user: lists and maps, namespaces,
// overrides of names, and other texts. One sort would hide the next. Each value holds a Mark, by which it is found in objects.
func (e *Explorer) Marked(base Settings, names []string) (all []Settings) {
	s, own := e.stateOf(base), e.filesNamed(names)
	var on []*option
	for _, c := range e.flips(s, own, mostFlipsTogether) {
		if c.value == true {
			on = append(on, &option{state: e.f.with(e.f.defaults, c)})
		}
	}
	switchedOn, _ := e.f.merge(group{state: s}, on)
	isNamespace := func(key *trace.Key) bool { return strings.Contains(strings.ToLower(key.Name), "namespace") }
	isOverride := func(key *trace.Key) bool { return strings.HasSuffix(key.Name, "Override") && !isNamespace(key) }
	isOther := func(key *trace.Key) bool { return !isNamespace(key) && !isOverride(key) }
	texts := func(files []*trace.File, wanted func(*trace.Key) bool) Settings {
		return e.marked(s, slices.DeleteFunc(e.keysOf(files, s), func(key *trace.Key) bool { return !wanted(key) }), e.markedText)
	}
	return []Settings{
		e.marked(s, e.keysOf(own, s), e.markedCollections),
		e.marked(switchedOn.state, e.keysOf(own, switchedOn.state), e.markedCollections),
		texts(e.f.filesOf(s), isNamespace),
		texts(e.f.filesOf(s), isOverride),
		texts(own, isOther),
	}
}

func (e *Explorer) marked(s *state, keys []*trace.Key, valuesOf func(*trace.Key, *state) []any) Settings {
	g := e.f.withFirstAccepted(group{state: s}, keys, func(key *trace.Key) []any { return valuesOf(key, s) })
	settings := g.state.settings()
	for i, setting := range settings {
		if setting.Invented {
			settings[i].Mark = markOf(e.f.program.Values.At(setting.Path...))
		}
	}
	return settings
}

func markOf(key *trace.Key) string {
	return fmt.Sprintf("%s%08x", MarkPrefix, crc32.ChecksumIEEE([]byte(key.String())))
}

// likelyValue returns a value of the type that a key has, or nil.
func (e *Explorer) likelyValue(key *trace.Key, s *state) any {
	if current := s.valueAt(key); current != nil {
		return current
	}
	if candidates := e.f.candidates(key, s); len(candidates) > 0 {
		return candidates[len(candidates)-1].value
	}
	return nil
}

func (e *Explorer) markedCollections(key *trace.Key, s *state) []any {
	if !isEmpty(s.valueAt(key)) || !s.hasRoomFor(key) {
		return nil
	}
	switch e.likelyValue(key, s).(type) {
	case map[string]any:
		return []any{map[string]any{"made-up": markOf(key)}}
	case []any:
		return []any{[]any{map[string]any{"name": markOf(key)}}, []any{markOf(key)}}
	}
	return nil
}

func (e *Explorer) markedText(key *trace.Key, s *state) []any {
	_, isText := e.likelyValue(key, s).(string)
	isMode := slices.ContainsFunc(key.Literals, func(literal any) bool { return literal != "" })
	isName := prose.Mentions(strings.ToLower(key.Name), "name", "existing")
	if !isText || isMode && !isName || !isName && !isEmpty(s.valueAt(key)) || !s.hasRoomFor(key) {
		return nil
	}
	return []any{markOf(key)}
}
