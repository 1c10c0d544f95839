package scenario

import (
	"cmp"
	"slices"

	"github.com/lifecycle/lifecycle/internal/plan/scenariofile"
)

// addRequires adds the packages of the entries of "requires" to a scenario.
func (r *resolver) addRequires(s *Scenario, entries []scenariofile.Requirement) {
	for _, entry := range entries {
		p := r.packageWithoutValues(entry.Source)
		p.App = entry.App
		p.Release = entry.Release
		p.Namespace = entry.Namespace
		p.Values = r.mergeValues(nil, entry.Source)
		prerequisites, releases := r.expandDeclarations(s, p, "")
		s.Requires = slices.Concat(s.Requires, prerequisites, releases)
	}
}

// addReleases sets a scenario's releases under test: the entries of "releases", or else its main package.
// A package with HelmReleases, Applications or a helmfile is replaced by the releases that those declare.
// The last release becomes s.Package, and the earlier ones s.Stack.
func (r *resolver) addReleases(s *Scenario, entries []scenariofile.Requirement, layers []scenariofile.Settings) {
	packages := []Package{s.Package}
	if len(entries) > 0 {
		packages = r.stackPackages(entries, layers, s.Namespace)
	}
	var all []Package
	for _, p := range packages {
		prerequisites, releases := r.expandDeclarations(s, p, r.flags.Installer)
		s.Requires = append(s.Requires, prerequisites...)
		all = append(all, releases...)
	}
	if r.err != nil {
		return
	}
	if len(all) == 1 {
		s.Package = all[0]
		return
	}

	if r.flags.Release != "" {
		r.noteError(r.wholeFile.Errorf("--release cannot name the %d releases of a stack", len(all)))
	}
	// An empty namespace would give each release a random namespace of its own, but the releases of a stack must share one.
	for i := range all {
		all[i].Namespace = cmp.Or(all[i].Namespace, "lifecycle-{random}")
	}
	last := len(all) - 1
	s.Stack = all[:last]
	s.Package = all[last]
}

// stackPackages returns a package for each entry of "releases". An entry's values win over the top-level values of its own
// layer and of earlier ones. The values of later layers, such as a case, and of the flags win over the entry's.
func (r *resolver) stackPackages(entries []scenariofile.Requirement, layers []scenariofile.Settings, namespace string) []Package {
	firstLater := len(layers)
	for layers[firstLater-1].Releases == nil {
		firstLater--
	}
	var packages []Package
	for _, entry := range entries {
		p := r.packageWithoutValues(entry.Source)
		p.App = entry.App
		p.Release = entry.Release
		p.Namespace = cmp.Or(entry.Namespace, namespace)
		p.Values = r.mergeValues(nil, sourcesOf(layers[:firstLater])...)
		p.Values = r.mergeValues(p.Values, entry.Source)
		p.Values = r.mergeValues(p.Values, sourcesOf(layers[firstLater:])...)
		r.noteError(r.flags.applyValues(p.Values))
		packages = append(packages, p)
	}
	return packages
}
