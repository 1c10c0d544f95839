package index

import (
	"fmt"
	"slices"
	"testing"

	"github.com/lifecycle/lifecycle/pkg/record"
)

func TestEachReleaseSeesOnlyItsOwn(t *testing.T) {
	r := &record.Recording{
		Release: record.Release{Name: "app", Namespace: "n"},
		Stack:   []record.Release{{Name: "base", Namespace: "n", Installer: "flux"}},
		Phases: []record.Phase{
			{Name: record.PhasePrepare}, {Name: record.PhaseInstall, Release: "base", Namespace: "n", Error: "of base"},
			{Name: record.PhaseInstall, Error: "of app"}, {Name: record.PhaseNeighbour, Release: "app-2", Namespace: "n"},
		},
		Objects: []record.Object{{Party: record.PartyRelease, Release: "n/base"}, {Party: record.PartyRelease, Release: "n/app"}},
		Probes:  []*record.Recording{{Release: record.Release{Name: "base"}}},
	}
	var got []string
	for _, v := range ReleaseViews(r) {
		got = append(got, fmt.Sprint(v.Release.Name, "|", v.Environment.Installer, "|", len(v.Phases), "|",
			v.Phase(record.PhaseInstall).Error, "|", v.Objects[0].Party, "|", v.Objects[1].Party, "|", len(v.Probes)))
	}
	if want := []string{"base|flux|2|of base|release|required|1", "app||3|of app|required|release|0"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if r.Objects[0].Party != record.PartyRelease || r.Phases[1].Release != "base" {
		t.Error("the recording itself was changed")
	}
	r.Phases = r.Phases[:2]
	if len(ReleaseViews(r)) != 1 {
		t.Error("a release that was never installed has a view")
	}
}
