package proof

import (
	"fmt"
	"hash/crc32"
	"maps"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/lifecycle/lifecycle/internal/model/gotemplate"
	"github.com/lifecycle/lifecycle/internal/plan/chart"
	"github.com/lifecycle/lifecycle/internal/text/prose"
)

const (
	// madeUpPrefix begins each text that stands for a value of the user's.
	madeUpPrefix = "made-up-"
	// mostSwitches bounds the switches of the edited templates that are each tried alone.
	mostSwitches = 16
	// mostTries bounds the renderings that are spent on finding which settings of a group the chart accepts.
	mostTries = 16
	// mostTriesPerTemplate bounds those that are spent on getting one template to render.
	mostTriesPerTemplate = 6
)

// variant is the tested release with another name or with further values.
type variant struct {
	release  string
	settings []setting
}

// setting is one value that a user could set.
type setting struct {
	path  []string
	value any
	// mark is the made-up text within the value, if it has one.
	mark string
}

func (s setting) key() string { return strings.Join(s.path, ".") }

// id tells variants apart.
func (v variant) id() string { return fmt.Sprint(v.release, v.settings) }

// condition returns the words that begin a harm under the variant, such as "with worker.enabled=true, ".
func (v variant) condition() string {
	var parts []string
	if v.release != "" {
		parts = append(parts, "the release name "+v.release)
	}
	for _, s := range v.settings {
		if s.mark != "" {
			parts = append(parts, s.key()+" set")
		} else {
			parts = append(parts, fmt.Sprintf("%s=%v", s.key(), s.value))
		}
	}
	if len(parts) == 0 {
		return ""
	}
	return "with " + prose.ShortList(parts) + ", "
}

// valuesOver returns the tested values with the variant's settings.
func (v variant) valuesOver(tested map[string]any) map[string]any {
	values := chart.CopyValues(tested)
	for _, s := range v.settings {
		// This fails below a value that is no map, and the variant then goes without that setting.
		_ = unstructured.SetNestedField(values, s.value, s.path...)
	}
	return values
}

// isUsersOwn reports whether the user has given a name for an object that the chart does not render, as with existingSecret.
func (v variant) isUsersOwn(name string, r *rendering) bool {
	return slices.ContainsFunc(v.settings, func(s setting) bool {
		rendered := slices.ContainsFunc(r.objects, func(o *object) bool { return strings.Contains(o.Name, s.mark) })
		return s.mark != "" && strings.Contains(name, s.mark) && !rendered
	})
}

// choices are the settings that would change what some templates render.
type choices struct {
	// on turns a switch on that is off, and off does the reverse.
	on, off []setting
	// modes holds the other texts that a value is compared with.
	modes []setting
	// collections fill maps and lists, and texts fill strings.
	collections, texts []setting
}

// choicesOf returns the settings of the values that some files of a rendering use.
func (r *Renders) choicesOf(rendered *rendering, files []string) (all choices) {
	seen := map[string]bool{}
	for _, file := range files {
		parsed, err := gotemplate.Parse(rendered.files[file])
		if err != nil {
			continue // Helm has refused it already
		}
		for _, use := range parsed.ValuesUsed() {
			if len(use.Path) == 0 {
				continue
			}
			if use.Path[0] != "global" {
				use.Path = slices.Concat(subchartsOf(file), use.Path)
			}
			if key := strings.Join(use.Path, "."); !seen[key] {
				seen[key] = true
				all.add(use, r.effectiveValue(use.Path))
			}
		}
	}
	return all
}

// subchartsOf returns the keys under which the values of a template's chart stand.
func subchartsOf(file string) (keys []string) {
	parts := strings.Split(file, "/")
	for ; len(parts) > 2 && parts[0] == "charts"; parts = parts[2:] {
		keys = append(keys, parts[1])
	}
	return keys
}

func (r *Renders) effectiveValue(path []string) any {
	value, _, _ := unstructured.NestedFieldNoCopy(r.values, path...) // nil stands for any value that is not there
	return value
}

// add sorts a value in by the type of what it is now. One that is not set is told by its name and its use.
func (c *choices) add(use gotemplate.ValueUse, current any) {
	mark := fmt.Sprintf("%s%08x", madeUpPrefix, crc32.ChecksumIEEE([]byte(strings.Join(use.Path, "."))))
	for _, mode := range use.ComparedWith {
		if current != mode {
			c.modes = append(c.modes, setting{path: use.Path, value: mode})
		}
	}
	if current == nil {
		current = guessZero(use)
	}
	switch v := current.(type) {
	case bool:
		if v {
			c.off = append(c.off, setting{path: use.Path, value: false})
		} else {
			c.on = append(c.on, setting{path: use.Path, value: true})
		}
	case string:
		if len(use.ComparedWith) == 0 && (v == "" || isAboutNames(use.Path)) {
			c.texts = append(c.texts, setting{use.Path, mark, mark})
		}
	case map[string]any:
		if len(v) == 0 {
			c.collections = append(c.collections, setting{use.Path, map[string]any{"made-up": mark}, mark})
		}
	case []any:
		if len(v) == 0 {
			c.collections = append(c.collections, setting{use.Path, []any{map[string]any{"name": mark}}, mark})
		}
	}
}

// guessZero returns the zero value of the type that an unset value most likely has.
func guessZero(use gotemplate.ValueUse) any {
	name := strings.ToLower(use.Path[len(use.Path)-1])
	switch {
	case prose.Mentions(name, "annotations", "labels", "selector", "context", "resources", "affinity"):
		return map[string]any{}
	case prose.Mentions(name, "tolerations", "pullsecrets", "rules"):
		return []any{}
	case isAboutNames(use.Path) || !use.InCondition:
		return ""
	}
	return false
}

// isAboutNames reports whether a value seems to hold the name or the namespace of an object.
func isAboutNames(path []string) bool {
	return prose.Mentions(strings.ToLower(path[len(path)-1]), "name", "existing")
}

func isNamespace(s setting) bool {
	return strings.Contains(strings.ToLower(s.path[len(s.path)-1]), "namespace")
}

func isOverride(s setting) bool { return strings.HasSuffix(s.key(), "Override") }

// accepted returns a variant with as many of the settings as the unedited chart renders with.
func (r *Renders) accepted(settings []setting, limit int) variant {
	var kept []setting
	groups := [][]setting{settings}
	for tries := 0; len(groups) > 0 && tries < limit; tries++ {
		group := groups[0]
		groups = groups[1:]
		if r.unedited(variant{settings: slices.Concat(kept, group)}) != nil {
			kept = append(kept, group...)
		} else if half := len(group) / 2; half > 0 {
			groups = append(groups, group[:half], group[half:])
		}
	}
	return variant{settings: kept}
}

// nearVariants returns other release names, and other values for the templates that the edits concern.
func (e *examination) nearVariants() (all []variant) {
	if e.original == nil {
		return nil
	}
	// A chart may insist on how a release's name begins, and its full name often depends on whether the release's holds the chart's.
	for _, name := range []string{"other", e.recorded.Name + "-2", "other-" + e.original.Name()} {
		all = append(all, variant{release: name[:min(len(name), 53)]})
	}
	own := e.choicesOf(e.tested.before, e.concernedFiles())
	for _, s := range slices.Concat(own.on, own.off, own.modes) {
		if len(all) < mostSwitches {
			all = append(all, variant{settings: []setting{s}})
		}
	}
	filled := e.accepted(own.collections, mostTries)
	all = append(all, filled, e.accepted(slices.Concat(filled.settings, own.on), mostTries))

	// Names and namespaces mostly come from named templates. An override would hide the other values, so each sort goes apart.
	named := e.choicesOf(e.tested.before, filesOf(e.tested.before, isPartial))
	var namespaces, overrides, others []setting
	for _, s := range slices.Concat(own.texts, named.texts) {
		switch {
		case isNamespace(s):
			namespaces = append(namespaces, s)
		case isOverride(s):
			overrides = append(overrides, s)
		case isAboutNames(s.path) || slices.ContainsFunc(own.texts, func(t setting) bool { return t.mark == s.mark }):
			others = append(others, s)
		}
	}
	return append(all, e.accepted(namespaces, mostTries), e.accepted(overrides, mostTries), e.accepted(others, mostTries))
}

// farVariants returns, for each of some templates, the values that turn on all that it has switches for.
// A subchart that is off gets its condition turned on.
func (r *Renders) farVariants(tested *rendering, files []string) (all []variant) {
	if r.original == nil {
		return nil
	}
	for _, file := range files {
		own := r.choicesOf(tested, []string{file})
		switchedOn := r.accepted(own.on, mostTriesPerTemplate)
		all = append(all, switchedOn)
		if slices.ContainsFunc(tested.objects, func(o *object) bool { return o.file() == file }) {
			continue
		}
		// It may wait for a mode, for a switch to be off, or for a name.
		others := slices.Concat(own.modes, own.off, own.texts)
		for _, s := range others[:min(len(others), mostTriesPerTemplate)] {
			further := variant{settings: append(slices.Clone(switchedOn.settings), s)}
			if !r.rendersFile(all, file) && r.rendersFile([]variant{further}, file) {
				all = append(all, further)
			}
		}
	}
	for _, dependency := range r.original.Helm().Metadata.Dependencies {
		if condition, _, _ := strings.Cut(dependency.Condition, ","); condition != "" {
			keys := strings.Split(strings.TrimSpace(condition), ".")
			all = append(all, variant{settings: []setting{{path: keys, value: r.effectiveValue(keys) != true}}})
		}
	}
	return all
}

// rendersFile reports whether a template gives an object under any of the variants.
func (r *Renders) rendersFile(variants []variant, file string) bool {
	return slices.ContainsFunc(variants, func(v variant) bool {
		rendered := r.unedited(v)
		return rendered != nil && slices.ContainsFunc(rendered.objects, func(o *object) bool { return o.file() == file })
	})
}

// isPartial reports whether a file only defines named templates.
func isPartial(file string) bool { return strings.HasPrefix(path.Base(file), "_") }

// rendersObjects reports whether Helm reads what a template renders as objects.
func rendersObjects(file string) bool { return !isPartial(file) && path.Ext(file) != ".txt" }

func filesOf(r *rendering, wanted func(file string) bool) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(r.files)), func(file string) bool { return !wanted(file) })
}
