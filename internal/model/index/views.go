package index

import (
	"cmp"
	"slices"

	"github.com/lifecycle/lifecycle/pkg/record"
)

// sharedPhases are the phases that concern every release of a recording.
var sharedPhases = []record.PhaseName{record.PhasePrepare, record.PhaseCronJobs, record.PhaseAfterInstall}

// ReleaseViews returns a ReleaseView for each release whose install was begun. The view of Recording.Release comes last.
func ReleaseViews(r *record.Recording) []*record.Recording {
	var views []*record.Recording
	for i := range r.Stack {
		views = append(views, ReleaseView(r, &r.Stack[i]))
	}
	if last := ReleaseView(r, &r.Release); len(views) == 0 || last.Phase(record.PhaseInstall) != nil {
		views = append(views, last)
	}
	return views
}

// ReleaseView returns a recording of several releases as if one of them were the only release under test,
// and the others had come from "requires". Checks and probes therefore need to know of only one release.
// The view has only the probes that ran for that release. The recording itself is not changed.
func ReleaseView(r *record.Recording, release *record.Release) *record.Recording {
	if len(r.Stack) == 0 && release == &r.Release {
		return r
	}
	view := *r
	view.Release = *release
	view.Stack = nil
	view.Phases = phasesOf(r, release)
	if release.Installer != "" {
		view.Environment.Installer = release.Installer
		view.Environment.Traits = release.Traits
	}
	if release != &r.Release {
		view.Neighbours = nil
	}
	view.Probes = nil
	for _, probe := range r.Probes {
		if probe != nil && probe.Release.Name == release.Name {
			view.Probes = append(view.Probes, ReleaseView(probe, &probe.Release))
		}
	}
	view.Objects = slices.Clone(r.Objects)
	for i, o := range view.Objects {
		view.Objects[i].Party = partySeenFrom(release, o.Party, o.Release)
	}
	view.Requests = slices.Clone(r.Requests)
	for i, request := range view.Requests {
		view.Requests[i].By.Party = partySeenFrom(release, request.By.Party, request.By.Release)
	}
	return &view
}

// phasesOf returns the phases that concern a release. In the phases that act on that release, Release and Namespace are
// cleared, as they are in the recording of a single release.
func phasesOf(r *record.Recording, release *record.Release) []record.Phase {
	var phases []record.Phase
	for _, phase := range r.Phases {
		isTarget := func(other record.Release) bool {
			return other.Name == phase.Release && other.Namespace == phase.Namespace
		}
		forStack := slices.ContainsFunc(r.Stack, isTarget)
		switch {
		case forStack && isTarget(*release):
			phase.Release = ""
			phase.Namespace = ""
			phases = append(phases, phase)
		case !forStack && (release == &r.Release || slices.Contains(sharedPhases, phase.Name)):
			phases = append(phases, phase)
		}
	}
	return phases
}

// partySeenFrom returns the party of an object or a request in the view of one release: PartyRequired if it belongs to
// another release under test, and otherwise party unchanged. releaseKey identifies the release that it belongs to.
func partySeenFrom(release *record.Release, party record.Party, releaseKey string) record.Party {
	if party == record.PartyRelease && releaseKey != "" && releaseKey != release.Key() {
		return record.PartyRequired
	}
	return party
}

// FilePrefix returns the folder to put before the name of a release's file when files of several releases are listed.
func FilePrefix(release *record.Release) string {
	return cmp.Or(release.Dir, release.Chart, release.Name)
}
