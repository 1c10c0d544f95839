package suite

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/internal/cli/config"
	"github.com/lifecycle/lifecycle/internal/plan/scenario"
	"github.com/lifecycle/lifecycle/internal/sys/interrupt"
	"github.com/lifecycle/lifecycle/internal/sys/ordered"
	"github.com/lifecycle/lifecycle/internal/sys/repository"
	"github.com/lifecycle/lifecycle/internal/text/glob"
	"github.com/lifecycle/lifecycle/internal/text/suggest"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// Select returns the scenarios at the paths, without those that --scenario, --excluded-charts, --changed or --shard leave out.
func Select(ctx context.Context, c *config.Config, paths []string) ([]*scenario.Scenario, error) {
	// Loading may block on standard input or the network, and Ctrl-C must still end the program.
	scenarios, err := interrupt.Await(ctx, func() ([]*scenario.Scenario, error) { return scenario.Load(paths, c.Overrides) })
	if err != nil {
		return nil, err
	}
	loaded := slices.Clone(scenarios)
	if scenarios, err = filterByName(scenarios, c.Selection.Names); err != nil {
		return nil, err
	}
	scenarios = slices.DeleteFunc(scenarios, func(s *scenario.Scenario) bool {
		return slices.Contains(c.Selection.ExcludedCharts, chartFolder(s))
	})
	if c.Selection.Changed {
		if scenarios, err = filterChanged(ctx, scenarios, c.Selection); err != nil {
			return nil, fmt.Errorf("--changed: %w", err)
		}
	}
	shard := filterByShard(slices.Clone(scenarios), c.Selection.Shard)
	unselected, otherShards := allowOf(ordered.Without(loaded, scenarios)), allowOf(ordered.Without(scenarios, shard))
	for _, s := range shard {
		s.AllowOfUnselected, s.AllowOfOtherShards = unselected, otherShards
	}
	return shard, nil
}

// allowOf returns the "allow" entries of scenarios, without duplicates.
func allowOf(scenarios []*scenario.Scenario) []record.Rule {
	entries := map[record.Rule]bool{}
	for _, s := range scenarios {
		for _, entry := range s.Policy.Allow {
			entries[entry] = true
		}
	}
	return slices.Collect(maps.Keys(entries))
}

// filterByName keeps the scenarios whose name a glob matches. "shop" also matches "shop/ha".
// A glob that matches no scenario is an error, so that a typo cannot make a run pass.
func filterByName(scenarios []*scenario.Scenario, globs []string) ([]*scenario.Scenario, error) {
	if len(globs) == 0 {
		return scenarios, nil
	}
	var names []string
	for _, s := range scenarios {
		names = append(names, s.Name)
	}
	wanted := map[string]bool{}
	for _, pattern := range globs {
		if slices.Contains(names, pattern) {
			wanted[pattern] = true
			continue
		}
		matches := func(name string) bool { return glob.Match(pattern, name) || glob.Match(pattern+"/*", name) }
		if !slices.ContainsFunc(names, matches) {
			return nil, suggest.OneOf("scenario", pattern, names)
		}
		for _, name := range names {
			wanted[name] = wanted[name] || matches(name)
		}
	}
	return slices.DeleteFunc(scenarios, func(s *scenario.Scenario) bool { return !wanted[s.Name] }), nil
}

// chartFolder returns the name that --excluded-charts compares with. As in the tool chart-testing, it is the folder's name.
func chartFolder(s *scenario.Scenario) string {
	if s.Chart.Ref == "" {
		return filepath.Base(s.File)
	}
	return path.Base(filepath.ToSlash(s.Chart.Ref))
}

// filterChanged keeps the scenarios that use a file which differs from the target branch.
func filterChanged(ctx context.Context, scenarios []*scenario.Scenario, flags config.Selection) ([]*scenario.Scenario, error) {
	var kept []*scenario.Scenario
	byRepository := map[string]repository.Changes{}
	for _, s := range scenarios {
		if len(s.Inputs)+len(s.Files) == 0 {
			return nil, fmt.Errorf("%s is not in a git repository", s.File)
		}
		root := cmp.Or(repository.Root(s.File), filepath.Dir(s.File)) // outside a repository, git gives the error
		files, known := byRepository[root]
		if !known {
			var err error
			if files, err = repository.ChangesSince(ctx, root, flags.Remote, flags.TargetBranch); err != nil {
				return nil, err
			}
			byRepository[root] = files
		}
		// An invalid scenario's inputs are not all known, so any change in its folder counts.
		inputs := s.Inputs
		if info, err := os.Stat(s.File); s.Err != nil && err == nil && !info.IsDir() {
			inputs = append(slices.Clone(inputs), filepath.Dir(s.File))
		}
		if files.Affect(inputs) || files.Touch(s.Files) {
			kept = append(kept, s)
		}
	}
	return kept, nil
}

// filterByShard keeps the scenarios of one shard. They are assigned round-robin in order of name,
// so that the shards are even and depend neither on the machine nor on the order of the paths.
func filterByShard(scenarios []*scenario.Scenario, shard config.Shard) []*scenario.Scenario {
	if shard.Count == 0 {
		return scenarios
	}
	byName := func(a, b *scenario.Scenario) int { return strings.Compare(a.Name, b.Name) }
	sorted := slices.SortedFunc(slices.Values(scenarios), byName)
	return slices.DeleteFunc(scenarios, func(s *scenario.Scenario) bool {
		return slices.Index(sorted, s)%shard.Count != shard.Index-1
	})
}
