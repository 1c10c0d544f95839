package catalog

import (
	"os"
	"slices"
	"testing"

	"github.com/lifecycle/lifecycle/pkg/record"
)

func TestTheProbesAreThoseOfARecording(t *testing.T) {
	var names []record.Probe
	for _, probe := range Probes {
		if !probe.Always {
			names = append(names, probe.Name)
		}
		for _, check := range slices.Concat(probe.Checks, probe.Also) {
			if CheckNamed(check).Name == "" {
				t.Errorf("%s lists the unknown check %s", probe.Name, check)
			}
		}
		for _, folder := range probe.Examples {
			if _, err := os.Stat("../../../scenarios/" + folder); err != nil {
				t.Error(err)
			}
		}
	}
	if !slices.Equal(names, record.Probes()) {
		t.Errorf("got %v, want %v", names, record.Probes())
	}
}

func TestCounts(t *testing.T) {
	for _, test := range []struct {
		probe record.Probe
		check string
		want  bool
	}{
		{"", "leftover", true}, {"", "namespace-missing", true}, {"", "reinstall", false},
		{record.ProbeUpgrade, "leftover", true}, {record.ProbeUpgrade, "namespace-missing", false},
		{record.ProbeReinstall, "reinstall", true}, {record.ProbeReinstall, "leftover", false},
		{"of-a-later-release", "leftover", false},
	} {
		if probe, _ := ProbeNamed(test.probe); probe.Counts(test.check) != test.want {
			t.Errorf("%s in the probe %q: want %t", test.check, test.probe, test.want)
		}
	}
}
