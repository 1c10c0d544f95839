package proof

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/json"

	"github.com/lifecycle/lifecycle/internal/plan/search"
	"github.com/lifecycle/lifecycle/internal/text/prose"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// mostFlips bounds the booleans and modes of the edited templates that are each tried alone.
const mostFlips = 16

// variant is the tested release with another name or with further values.
type variant struct {
	release  string
	settings search.Settings
	// flipped is set if the variant differs from the tested values in just that boolean or mode.
	flipped *search.Setting
	// merged is the variant of the search that the settings come from, if they bring many objects at once.
	merged *search.Variant
}

// SettingsOf returns the values of a recording's variant or finding.
func SettingsOf(recorded record.Settings) (settings search.Settings) {
	for _, s := range recorded {
		setting := search.Setting{Path: search.PathOf(s.Key)}
		setting.Invented = s.Kind == record.SettingMadeUp || s.Kind == record.SettingFilled
		_ = json.Unmarshal(s.Value, &setting.Value) // like --set, this gives a whole number as int64
		settings = append(settings, setting)
	}
	return search.Merged(settings)
}

// id tells variants apart.
func (v variant) id() string { return v.release + " " + v.settings.String() }

// condition returns the words that begin a harm under the variant, such as "with worker.enabled=true, ".
func (v variant) condition() string {
	var parts []string
	if v.release != "" {
		parts = append(parts, "the release name "+v.release)
	}
	for _, s := range v.settings {
		if s.Invented {
			parts = append(parts, s.Key()+" set")
		} else {
			parts = append(parts, fmt.Sprintf("%s=%v", s.Key(), s.Value))
		}
	}
	if len(parts) == 0 {
		return ""
	}
	return "with " + prose.ShortList(parts) + ", "
}

// isUsersOwn reports whether the user has given a name for an object that the chart does not render, as with existingSecret.
func (v variant) isUsersOwn(name string, r *rendering) bool {
	return slices.ContainsFunc(v.settings, func(s search.Setting) bool {
		rendered := slices.ContainsFunc(r.objects, func(o *object) bool { return strings.Contains(o.Name, s.Mark) })
		return s.Mark != "" && strings.Contains(name, s.Mark) && !rendered
	})
}

// explore returns the search of the unedited chart's values. It is nil for plain manifests.
func (r *Renders) explore() *search.Explorer {
	if r.explorer == nil && r.original != nil {
		options := search.Options{Kubernetes: r.Recording.Environment.Kubernetes, Base: r.unedited(variant{}).set}
		r.explorer, _ = search.NewExplorer(context.Background(), r.release(r.original, variant{}), options) // it has rendered
	}
	return r.explorer
}

// nearVariants returns other release names, and other values for the templates that the edits concern.
func (e *examination) nearVariants() (all []variant) {
	if e.explore() == nil {
		return nil
	}
	all = append(all, variant{}) // the edits may be for the objects of other values, and must suit the user's own too
	// A chart may insist on how a release's name begins, and its full name often depends on whether the release's holds the chart's.
	for _, name := range []string{"other", e.recorded.Name + "-2", "other-" + e.original.Name()} {
		all = append(all, variant{release: name[:min(len(name), 53)], settings: e.Values})
	}
	files := e.concernedFiles()
	for _, flipped := range e.explore().Flips(e.Values, files, mostFlips) {
		all = append(all, variant{settings: search.Merged(search.Settings{flipped}, e.Values), flipped: &flipped})
	}
	for _, settings := range e.explore().Marked(e.Values, files) {
		all = append(all, variant{settings: settings})
	}
	return all
}

// farVariants returns values that together switch on all that the chart has.
func (e *examination) farVariants() (all []variant) {
	if e.explore() == nil {
		return nil
	}
	for _, found := range e.explore().Everything() {
		if v := (variant{settings: found.Settings}); e.cache[v.id()] == nil {
			e.cache[v.id()] = newRendering(found.Objects, e.namespaces)
		}
		all = append(all, variant{settings: search.Merged(found.Settings, e.Values), merged: &found})
	}
	return all
}

// narrowed returns a harm under the fewest values of a merged variant, so that its message names those that matter.
func (e *examination) narrowed(v variant, harm *Harm) *Harm {
	if v.merged == nil {
		return harm
	}
	e.explore().Narrow(context.Background(), *v.merged, func(fewer search.Variant) bool {
		trial := variant{settings: search.Merged(fewer.Settings, e.Values)}
		if len(e.Values) == 0 {
			e.cache[trial.id()] = newRendering(fewer.Objects, e.namespaces)
		}
		found := e.examine(trial)
		if found == nil || found.DestroysData != harm.DestroysData || found.Needed != harm.Needed {
			return false
		}
		harm = found
		return true
	})
	return harm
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
	return slices.DeleteFunc(slices.Sorted(maps.Keys(r.set.Files)), func(file string) bool { return !wanted(file) })
}
