package scenario

import (
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// qualifyDuplicateNames renames the targets that share a name. Each gets as much of its path as makes them differ.
func qualifyDuplicateNames(targets []target) {
	byName := map[string][]*target{}
	for i := range targets {
		byName[targets[i].name] = append(byName[targets[i].name], &targets[i])
	}
	for _, group := range byName {
		if len(group) == 1 {
			continue
		}
		// An app keeps its name beside a chart or a folder, since the key "app" and the flag --scenario know it by that.
		isApp := func(t *target) bool { return t.app != "" }
		if others := slices.DeleteFunc(slices.Clone(group), isApp); len(others) == len(group)-1 {
			nameByPath(others, 2)
		} else {
			nameByPath(group, 1)
		}
	}
}

// nameByPath names each target after the last elements of its path. It takes
// more and more elements, until the names differ or all paths are used up.
func nameByPath(group []*target, leastDepth int) {
	for depth := leastDepth; ; depth++ {
		distinct := map[string]bool{}
		hasMore := false
		for _, t := range group {
			elements := strings.FieldsFunc(filepath.ToSlash(t.namePath()), func(r rune) bool { return r == '/' })
			t.name = path.Join(elements[max(0, len(elements)-depth):]...)
			distinct[t.name] = true
			hasMore = hasMore || depth < len(elements)
		}
		if len(distinct) == len(group) || !hasMore {
			return
		}
	}
}

// numberDuplicateNames adds "-2", "-3" and so on to the names that are still not unique,
// such as those of ci/a-values.yaml and ci/a-values.yml.
func numberDuplicateNames(scenarios []*Scenario) {
	taken := map[string]bool{}
	for _, s := range scenarios {
		base := s.Name
		for n := 2; taken[s.Name]; n++ {
			s.Name = fmt.Sprintf("%s-%d", base, n)
		}
		taken[s.Name] = true
	}
}
