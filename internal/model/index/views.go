package index

import (
	"cmp"
	"slices"

	"github.com/lifecycle/lifecycle/pkg/record"
)

// Views returns a recording for each release that came as far as its install, with Recording.Release's last.
func ReleaseViews(r *record.Recording) (all []*record.Recording) {
	for i := range r.Stack {
		all = append(all, ReleaseView(r, &r.Stack[i]))
	}
	if own := ReleaseView(r, &r.Release); len(all) == 0 || own.Phase(record.PhaseInstall) != nil {
		all = append(all, own)
	}
	return all
}

// View returns a recording as if one of its releases were the only one under test, and the
// others had come from "requires". Of the probes it has those that were for that release.
func ReleaseView(r *record.Recording, release *record.Release) *record.Recording {
	if len(r.Stack) == 0 && release == &r.Release {
		return r
	}
	view := *r
	view.Release, view.Stack, view.Phases, view.Probes = *release, nil, nil, nil
	if release.Installer != "" {
		view.Environment.Installer, view.Environment.Traits = release.Installer, release.Traits
	}
	if release != &r.Release {
		view.Neighbours = nil
	}
	for _, p := range r.Phases {
		ofStack := slices.ContainsFunc(r.Stack, func(other record.Release) bool { return other.Name == p.Release && other.Namespace == p.Namespace })
		if ofStack && p.Release == release.Name && p.Namespace == release.Namespace {
			p.Release, p.Namespace = "", ""
		} else if ofStack || release != &r.Release && !slices.Contains(sharedPhases, p.Name) {
			continue
		}
		view.Phases = append(view.Phases, p)
	}
	for _, probe := range r.Probes {
		if probe != nil && probe.Release.Name == release.Name {
			view.Probes = append(view.Probes, ReleaseView(probe, &probe.Release))
		}
	}

	recast := func(party *record.Party, key string) {
		if *party == record.PartyRelease && key != "" && key != release.Key() {
			*party = record.PartyRequired
		}
	}
	view.Objects, view.Requests = slices.Clone(r.Objects), slices.Clone(r.Requests)
	for i := range view.Objects {
		recast(&view.Objects[i].Party, view.Objects[i].Release)
	}
	for i := range view.Requests {
		recast(&view.Requests[i].By.Party, view.Requests[i].By.Release)
	}
	return &view
}

// sharedPhases concern every release.
var sharedPhases = []record.PhaseName{record.PhasePrepare, record.PhaseCronJobs, record.PhaseAfterInstall}

// Prefix returns what goes before the name of a release's file where the files of several are named together.
func FilePrefix(release *record.Release) string {
	return cmp.Or(release.Dir, release.Chart, release.Name)
}
