package search

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"
)

// world gives each value of a generated chart one of its choices.
type world map[string]any

// choicesOf holds, for each value, choices that together bring about every outcome of every generated condition.
var choicesOf = map[string][]any{
	"a": {false, true}, "b": {false, true}, "c": {false, true}, "d": {false, true},
	"mode": {"x", "y", "z", "other"}, "count": {0, 1, 2, 3}, "text": {"", "some"},
}

func allWorlds() []world {
	worlds := []world{{}}
	for _, name := range slices.Sorted(maps.Keys(choicesOf)) {
		var next []world
		for _, w := range worlds {
			for _, value := range choicesOf[name] {
				next = append(next, maps.Clone(w))
				next[len(next)-1][name] = value
			}
		}
		worlds = next
	}
	return worlds
}

// condition is an expression of a template, with its meaning in Go.
type condition struct {
	source string
	holds  func(world) bool
}

// generator writes a template whose objects lie behind nested conditions.
type generator struct {
	*rand.Rand
	// prologue holds the named templates and the variables.
	prologue strings.Builder
	names    int
	// guards holds the condition of each object by its name.
	guards map[string]func(world) bool
}

func (g *generator) newName() string {
	g.names++
	return fmt.Sprint("n", g.names)
}

func (g *generator) atom() condition {
	flag, mode, count := string("abcd"[g.IntN(4)]), string("xyz"[g.IntN(3)]), g.IntN(3)
	isSet := func(w world) bool { return w[flag] == true }
	atoms := []condition{
		{"$.Values.v." + flag, isSet},
		{fmt.Sprintf(`(dig "v" %q false $.Values.AsMap)`, flag), isSet},
		{fmt.Sprintf(`(index $.Values "v" %q | default false)`, flag), isSet},
		{fmt.Sprintf(`(eq $.Values.v.mode %q)`, mode), func(w world) bool { return w["mode"] == mode }},
		{fmt.Sprintf(`(ne %q $.Values.v.mode)`, mode), func(w world) bool { return w["mode"] != mode }},
		{fmt.Sprintf(`(gt (int $.Values.v.count) %d)`, count), func(w world) bool { return w["count"].(int) > count }},
		{`(empty $.Values.v.text)`, func(w world) bool { return w["text"] == "" }},
	}
	return atoms[g.IntN(len(atoms))]
}

// condition returns an expression. Within a named template, it must do without the file's variables.
func (g *generator) condition(depth int, inFile bool) condition {
	if depth == 0 {
		return g.atom()
	}
	form := g.IntN(6)
	inFile = inFile && form != 3
	x, y := g.condition(g.IntN(depth), inFile), g.condition(g.IntN(depth), inFile)
	name := g.newName()
	switch {
	case form == 0:
		return condition{"(not " + x.source + ")", func(w world) bool { return !x.holds(w) }}
	case form == 1:
		return condition{"(or " + x.source + " " + y.source + ")", func(w world) bool { return x.holds(w) || y.holds(w) }}
	case form == 3:
		fmt.Fprintf(&g.prologue, `{{ define %q }}{{ if %s }}{{ if %s }}yes{{ end }}{{ end }}{{ end }}`, name, x.source, y.source)
		return condition{fmt.Sprintf("(include %q $)", name), func(w world) bool { return x.holds(w) && y.holds(w) }}
	case form == 4 && inFile:
		fmt.Fprintf(&g.prologue, `{{ $%s := %s }}{{ if %s }}{{ $%[1]s = true }}{{ end }}`, name, x.source, y.source)
		return condition{"$" + name, func(w world) bool { return x.holds(w) || y.holds(w) }}
	}
	return condition{"(and " + x.source + " " + y.source + ")", func(w world) bool { return x.holds(w) && y.holds(w) }}
}

func (g *generator) block(depth int, within func(world) bool) string {
	if depth == 0 {
		name := g.newName()
		g.guards[name] = within
		return hook("pre-delete", name)
	}
	c := g.condition(g.IntN(4), true)
	text := fmt.Sprintf("{{ %s %s }}", []string{"if", "with"}[g.IntN(2)], c.source)
	text += g.block(depth-1, func(w world) bool { return within(w) && c.holds(w) })
	if g.IntN(2) == 0 {
		text += "{{ else }}" + g.block(g.IntN(depth), func(w world) bool { return within(w) && !c.holds(w) })
	}
	return text + "{{ end }}"
}

func toYAML(t *testing.T, w world) string {
	t.Helper()
	text, err := yaml.Marshal(map[string]world{"v": w})
	must(t, err)
	return string(text)
}

// The oracle is the enumeration of all values, so it shares nothing with the search.
func TestFindsValuesWhereverSomeExist(t *testing.T) {
	worlds := allWorlds()
	var found, impossible int
	for seed := range uint64(300) {
		g := &generator{Rand: rand.New(rand.NewPCG(seed, 0)), guards: map[string]func(world) bool{}}
		body := g.block(1+g.IntN(4), func(world) bool { return true })
		defaults, given := worlds[g.IntN(len(worlds))], world{}
		if name := []string{"a", "mode", "", ""}[g.IntN(4)]; name != "" {
			given[name] = defaults[name]
		}
		archive := chartWith(toYAML(t, defaults), g.prologue.String()+body)
		result := find(t, archive, toYAML(t, given))
		for name, guard := range g.guards {
			exists := slices.ContainsFunc(worlds, func(w world) bool { return guard(w) && agrees(w, given) })
			at := slices.IndexFunc(result.Variants, func(v Variant) bool { return has(v.Objects, name) })
			if rendered := guard(defaults) || at >= 0; rendered != exists {
				t.Fatalf("seed %d: values for %s exist: %t, found: %q, given: %v\n%s", seed, name, exists, summaries(result), given, archive)
			}
			if !exists {
				impossible++
			} else if !guard(defaults) {
				found++
			}
		}
		checkSwitches(t, result, given)
		if seed%10 == 0 && !slices.Equal(summaries(result), summaries(find(t, archive, toYAML(t, given)))) {
			t.Fatalf("seed %d: a second search gives other variants", seed)
		}
	}
	if found < 200 || impossible < 50 {
		t.Errorf("only %d hooks needed values, and %d had none", found, impossible)
	}
}

func agrees(w, given world) bool {
	for name, value := range given {
		if w[name] != value {
			return false
		}
	}
	return true
}

// checkSwitches checks that no value of the user's is changed, and that a switch's values bring its objects on their own.
func checkSwitches(t *testing.T, result *Result, given world) {
	t.Helper()
	for _, v := range result.Variants {
		if slices.ContainsFunc(v.Settings, func(s Setting) bool { return given[s.Path[1]] != nil }) {
			t.Fatalf("%s changes %v", v.Settings, given)
		}
		alone, err := result.Combine(v.Switches[0])
		must(t, err)
		for _, brought := range v.Switches[0].Brings {
			if !has(alone.Objects, brought.Ref.Name) {
				t.Fatalf("%s does not bring %s", alone.Settings, brought.Ref.Name)
			}
		}
	}
}
