package assert

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"

	"github.com/lifecycle/lifecycle/pkg/record"
)

// sweep is a delete hook's search for objects of a kind.
type sweep struct {
	*record.Request
	hook *hookRun
	// of has the kind and the namespace that were searched.
	of       record.Ref
	selector labels.Selector
}

func (v *view) findSweeps() []*sweep {
	var all []*sweep
	type key struct {
		hook, of record.Ref
		selector string
	}
	seen := map[key]bool{}
	for _, h := range v.hooks {
		for _, pod := range h.pods {
			for _, r := range v.requests[pod.UID] {
				k := key{h.ref, v.target(r), r.Selector}
				if !h.deletes() || r.Verb != "list" && r.Verb != "deletecollection" || r.Code != 200 || r.Name != "" || seen[k] {
					continue
				}
				if selector, err := labels.Parse(r.Selector); err == nil {
					seen[k] = true
					all = append(all, &sweep{r, h, k.of, selector})
				}
			}
		}
	}
	return all
}

// searched reports whether an object was within the search, whatever its labels.
func (s *sweep) searched(o *object) bool {
	return kindOf(s.of) == kindOf(o.Ref) && (s.of.Namespace == "" || s.of.Namespace == o.Namespace)
}

func (s *sweep) matches(o *object) bool {
	return s.searched(o) && s.selector.Matches(labels.Set(o.meta.Labels))
}

// idle reports whether a search for something to delete found nothing, then or before.
func (v *view) idle(s *sweep) bool {
	// A hook that lacks the right to delete is never refused while it finds nothing.
	deletes := v.may(s.hook.account(), s.of, "delete", "deletecollection") || strings.Contains(script(s.hook.spec), "delete")
	return s.Selector != "" && deletes && !slices.ContainsFunc(v.byKind[kindOf(s.of)], s.matches)
}

// example returns the labels of an object that the search would find.
func (s *sweep) example() string {
	requirements, _ := s.selector.Requirements()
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
func (v *view) missedBySelector(f *fault, o *object) bool {
	var nearest *sweep
	var unmet labels.Requirements
	for _, s := range v.sweeps() {
		if !s.searched(o) || s.matches(o) || !slices.Contains(v.cleaners(o), s.hook) {
			continue
		}
		requirements, _ := s.selector.Requirements()
		requirements = slices.DeleteFunc(slices.Clone(requirements), func(r labels.Requirement) bool { return r.Matches(labels.Set(o.meta.Labels)) })
		if nearest == nil || len(requirements) < len(unmet) {
			nearest, unmet = s, requirements
		}
	}
	if nearest == nil {
		return false
	}
	f.Message += " The selector of " + nearest.hook.ref.String() + " misses it."
	v.prove(f, nearest.At, "%s searched for %s", nearest.hook.ref, nearest.Selector)
	for _, r := range unmet {
		if value, has := o.meta.Labels[r.Key()]; has {
			f.state("it has %s=%s, not %s", r.Key(), value, r.String())
		} else {
			f.state("it has no label %s; its labels are {%s}", r.Key(), labels.Set(o.meta.Labels))
		}
	}
	t, wrong := v.template(nearest.hook.manifest), unmet[0].Key()
	key := wrong
	if _, has := o.meta.Labels[key]; !has {
		key = v.releaseLabel(o.meta.Labels)
	}
	line := t.findSelector(unmet[0], v)
	// A hook that found other objects with this selector still needs it.
	if key == "" || len(unmet) > 1 || !v.idle(nearest) {
		f.remedy(t.place(line), "Give it the labels that %s selects, or have the hook select its labels too.", nearest.hook.ref)
		return true
	}
	right := key + "=" + v.templated(o.meta.Labels[key])
	f.remedy(t.rewrite(line, func(text string) string { return replaceTerm(text, wrong, func(string) string { return right }) }),
		"In %s, select %s.", nearest.hook.ref, right)
	return true
}

// releaseLabel returns the key of the label that best tells one release's objects from another's.
func (v *view) releaseLabel(set map[string]string) string {
	for _, key := range append([]string{"app.kubernetes.io/instance", "release"}, slices.Sorted(maps.Keys(set))...) {
		if strings.Contains(set[key], v.Release.Name) && !strings.Contains(key, "pod-name") {
			return key
		}
	}
	return ""
}

// findSelector returns the line with a term of a selector.
func (t template) findSelector(r labels.Requirement, v *view) int {
	for _, term := range []string{r.Key() + "=", r.String(), v.templated(r.String())} {
		if line := t.findCommand(term); line >= 0 {
			return line
		}
	}
	return -1
}

// replaceTerm changes "key=value" in a line of a template, whose value may hold actions.
func replaceTerm(text, key string, change func(string) string) string {
	term := regexp.MustCompile(fmt.Sprintf(`(?:^|[^\w./-])(%s=(?:\{\{.*?\}\}|\$\{?\w+\}?|[\w.-])+)`, regexp.QuoteMeta(key)))
	at := term.FindStringSubmatchIndex(text)
	if at == nil {
		return text
	}
	return text[:at[2]] + change(text[at[2]:at[3]]) + text[at[3]:]
}
