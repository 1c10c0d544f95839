package judge

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"

	"github.com/lifecycle/lifecycle/internal/judge/remedy/edit"
	"github.com/lifecycle/lifecycle/internal/model/index"
)

// exampleLabels returns the labels of an object that the search would find.
func exampleLabels(s *index.HookQuery) string {
	requirements, _ := s.Labels.Requirements()
	var pairs []string
	for _, r := range requirements {
		switch r.Operator() {
		case selection.Equals, selection.DoubleEquals, selection.In:
			pairs = append(pairs, r.Key()+": "+r.Values().List()[0])
		case selection.Exists:
			pairs = append(pairs, r.Key()+": any")
		}
	}
	return "{" + strings.Join(pairs, ", ") + "}"
}

// missedBySelector explains a leftover that a delete hook searched for and
// missed. It returns whether there was such a search.
func missedBySelector(rel *index.Release, f *fault, o *index.Object) bool {
	var nearest *index.HookQuery
	var unmet labels.Requirements
	for _, s := range rel.HookQueries() {
		if !s.InScope(o) || s.Matches(o) || !slices.Contains(rel.HooksAllowedToDelete(o), s.Hook) {
			continue
		}
		requirements, _ := s.Labels.Requirements()
		requirements = slices.DeleteFunc(slices.Clone(requirements), func(r labels.Requirement) bool { return r.Matches(labels.Set(o.Meta.Labels)) })
		if nearest == nil || len(requirements) < len(unmet) {
			nearest, unmet = s, requirements
		}
	}
	if nearest == nil {
		return false
	}
	f.Message += " The selector of " + nearest.Hook.Ref.String() + " misses it."
	f.prove(nearest.At, "%s searched for %s", nearest.Hook.Ref, nearest.Selector)
	for _, r := range unmet {
		if value, has := o.Meta.Labels[r.Key()]; has {
			f.state("it has %s=%s, not %s", r.Key(), value, r.String())
		} else {
			f.state("it has no label %s; its labels are {%s}", r.Key(), labels.Set(o.Meta.Labels))
		}
	}
	t, wrong := template(rel, nearest.Hook.Manifest), unmet[0].Key()
	key := wrong
	if _, has := o.Meta.Labels[key]; !has {
		key = releaseLabel(rel, o.Meta.Labels)
	}
	line := findSelector(rel, t, unmet[0])
	// A hook that found other objects with this selector still needs it.
	if key == "" || len(unmet) > 1 || !rel.FoundNothingToDelete(nearest) {
		f.remedy(t.Place(line), "Give it the labels that %s selects, or have the hook select its labels too.", nearest.Hook.Ref)
		return true
	}
	right := templatedLabel(rel, key, o.Meta.Labels[key])
	f.remedy(t.Rewrite(line, func(text string) string { return edit.ReplaceTerm(text, wrong, func(string) string { return right }) }),
		"In %s, select %s.", nearest.Hook.Ref, right)
	return true
}

// releaseLabel returns the key of the label that best tells one release's objects from another's.
func releaseLabel(rel *index.Release, set map[string]string) string {
	for _, key := range append([]string{"app.kubernetes.io/instance", "release"}, slices.Sorted(maps.Keys(set))...) {
		if strings.Contains(set[key], rel.Name) && !strings.Contains(key, "pod-name") &&
			(!rel.Environment.Traits.RendersTemplates || strings.Contains(templatedLabel(rel, key, set[key]), "{{")) {
			return key
		}
	}
	return ""
}

// findSelector returns the line with a term of a selector.
func findSelector(rel *index.Release, t edit.Template, r labels.Requirement) int {
	for _, term := range []string{r.Key() + "=", r.String(), templated(rel, r.String())} {
		if line := t.FindCommand(term); line >= 0 {
			return line
		}
	}
	return -1
}
