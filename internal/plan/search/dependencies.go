package search

import (
	"slices"
	"strings"
)

// dependency is a subchart that comes from a chart repository, and so has other maintainers.
type dependency struct {
	// path is where its values are.
	path []string
	// conditions are the keys with which its parent turns it on.
	conditions []string
}

// dependenciesIn returns the dependencies among some charts.
func dependenciesIn(scopes []*scope) (all []dependency) {
	for _, s := range scopes {
		if s.entry.Repository == "" || strings.HasPrefix(s.entry.Repository, "file://") {
			continue
		}
		found := dependency{path: s.Path}
		for condition := range strings.SplitSeq(s.entry.Condition, ",") {
			path := slices.Concat(s.parent.Path, strings.Split(strings.TrimSpace(condition), "."))
			found.conditions = append(found.conditions, Setting{Path: path}.Key())
		}
		all = append(all, found)
	}
	return all
}

// IsOfDependency reports whether a setting is an option of a subchart from a chart repository. The condition that turns the
// subchart on is an option of its parent.
func (v Variant) IsOfDependency(s Setting) bool {
	return slices.ContainsFunc(v.dependencies, func(d dependency) bool {
		isWithin := len(s.Path) > len(d.path) && slices.Equal(s.Path[:len(d.path)], d.path)
		return isWithin && !slices.Contains(d.conditions, s.Key())
	})
}
