package adopt

import (
	"github.com/lifecycle/lifecycle/internal/plan/scenario"
	"github.com/lifecycle/lifecycle/internal/plan/scenariofile"
)

// spellPackages writes what a scenario installs. Releases that files declare are written as those files.
func spellPackages(settings *scenariofile.Settings, s *scenario.Scenario, dir string) {
	written := map[*scenario.Package]bool{}
	entries := func(packages []scenario.Package) (all []scenariofile.Requirement) {
		for _, p := range packages {
			if d := p.Declared; d != nil && written[d.Origin] {
				continue
			} else if d != nil {
				written[d.Origin], p = true, *d.Origin
			}
			all = append(all, scenariofile.Requirement{Package: packageOf(p, dir)})
		}
		return all
	}
	if releases := entries(s.Packages()); len(releases) == 1 {
		settings.Package = releases[0].Package
	} else {
		settings.Releases = releases
	}
	settings.Requires, settings.Objects = entries(s.Requires), inline(s.Objects)
	for _, source := range s.Sources {
		settings.Sources = append(settings.Sources, scenariofile.Folder{Name: source.Name, Path: relative(dir, source.Path)[0]})
	}
	for _, standIn := range s.StandIns {
		settings.StandIns = append(settings.StandIns, scenariofile.StandIn{Kind: standIn.Kind, ReleaseAfter: standIn.ReleaseAfter.String()})
	}
}

func inline(objects []scenario.Object) (all []scenariofile.Object) {
	for _, o := range objects {
		all = append(all, scenariofile.Object{Fields: scenariofile.Values(o)})
	}
	return all
}
