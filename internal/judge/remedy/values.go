package remedy

import (
	"regexp"
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/internal/judge/remedy/edit"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// The functions in this file find and set the chart's own values, so that advice can use what the chart already has.

// ChoiceWith returns the value that has an effect on an object, or nil if the chart has none. The manifest may be nil.
func ChoiceWith(m *record.Manifest, effect record.Effect) *record.Choice {
	if m == nil {
		return nil
	}
	if i := slices.IndexFunc(m.Choices, func(s record.Choice) bool { return s.Effect == effect }); i >= 0 {
		return &m.Choices[i]
	}
	return nil
}

// SetChoice makes a setting the default, in the values.yaml of the chart or subchart that renders an object.
func SetChoice(m *record.Manifest, setting *record.Choice) Intent {
	path := strings.Split(setting.Key, ".")
	if subcharts := subchartsOf(m); len(path) > len(subcharts) && slices.Equal(path[:len(subcharts)], subcharts) {
		path = path[len(subcharts):]
	}
	return inTemplate(m, func(t edit.Template) edit.Change { return t.SetDefaultValue(path, setting.Value) })
}

// subchartsOf returns the names of the subcharts on the way to an object's template, the outermost first.
func subchartsOf(m *record.Manifest) []string {
	var names []string
	for parts := strings.Split(m.Source.File, "/"); len(parts) > 2 && parts[0] == "charts"; parts = parts[2:] {
		names = append(names, parts[1])
	}
	return names
}

// ValueNamedLike returns the key of a value that an object's template uses and whose last part matches a pattern, or "".
// The manifest may be nil.
func ValueNamedLike(rel *index.Release, m *record.Manifest, pattern *regexp.Regexp) string {
	if m == nil {
		return ""
	}
	for _, use := range rel.Manifests.Template(m.Source.File).ValuesUsed() {
		if len(use.Path) == 0 || !pattern.MatchString(use.Path[len(use.Path)-1]) {
			continue
		}
		if use.Path[0] == "global" {
			return strings.Join(use.Path, ".")
		}
		return strings.Join(slices.Concat(subchartsOf(m), use.Path), ".")
	}
	return ""
}
