package gitops

import (
	"fmt"
	"slices"
	"strings"
)

// SortByDependencies puts each release after those that it depends on, and otherwise keeps the order.
func SortByDependencies(releases []Release) ([]Release, error) {
	sorter := dependencySorter{releases: releases, placed: make([]bool, len(releases))}
	for i := range releases {
		if err := sorter.place(i, nil); err != nil {
			return nil, err
		}
	}
	return sorter.sorted, nil
}

// dependencySorter holds the state of a depth-first topological sort.
type dependencySorter struct {
	releases []Release
	placed   []bool
	sorted   []Release
}

// place appends the release at an index to the result, after its dependencies.
// dependents is the chain of releases that are waiting for it.
func (s *dependencySorter) place(index int, dependents []string) error {
	release := s.releases[index]
	chain := append(slices.Clone(dependents), release.ID.String())
	if start := slices.Index(dependents, release.ID.String()); start >= 0 {
		return release.At.Errorf("the releases wait for each other: %s", strings.Join(chain[start:], " → "))
	}
	if s.placed[index] {
		return nil
	}
	for _, id := range release.DependsOn {
		dependency := slices.IndexFunc(s.releases, func(other Release) bool { return other.ID == id })
		if dependency < 0 {
			const format = "%s depends on %s, which is not among the files that were named, and was not installed"
			release.NotInstalled = append(release.NotInstalled, fmt.Sprintf(format, release.Name, id))
			continue
		}
		if err := s.place(dependency, chain); err != nil {
			return err
		}
	}
	s.placed[index] = true
	s.sorted = append(s.sorted, release)
	return nil
}
