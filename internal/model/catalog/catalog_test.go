package catalog

import (
	"os"
	"slices"
	"testing"

	"github.com/lifecycle/lifecycle/pkg/record"
)

func TestEveryProbeHasChecksAndExamples(t *testing.T) {
	for _, probe := range Probes {
		if !probe.Unjudged && !slices.ContainsFunc(Checks, probe.Runs) {
			t.Errorf("no check runs in the probe %s", probe.Name)
		}
		for _, folder := range probe.Examples {
			if _, err := os.Stat("../../../scenarios/" + folder); err != nil {
				t.Error(err)
			}
		}
	}
}

func TestWhichChecksRunInAProbe(t *testing.T) {
	for _, test := range []struct {
		probe record.Probe
		check string
		want  bool
	}{
		{"", "leftover", true}, {"", "namespace-missing", true}, {"", "reinstall", false},
		{record.ProbeUpgrade, "leftover", true}, {record.ProbeUpgrade, "namespace-missing", false},
		{record.ProbeReinstall, "reinstall", true}, {record.ProbeReinstall, "leftover", false},
		{record.ProbeWrongOrder, "stuck-finalizer", true}, {record.ProbeWrongOrder, "leftover", false},
		{record.ProbeSlowHook, "hook-dependency", true}, {record.ProbeSlowHook, "hook-failed", false},
		{"of-a-later-release", "leftover", false},
	} {
		if probe, _ := ProbeNamed(test.probe); probe.Runs(CheckNamed(test.check)) != test.want {
			t.Errorf("%s in the probe %q: want %t", test.check, test.probe, test.want)
		}
	}
}

func TestAllowedGaps(t *testing.T) {
	want := []string{
		"controller-not-run", "earlier-remains", "hook-not-reached", "hook-not-run", "log-incomplete", "needs-set-up",
		"no-audit-log", "no-sample", "not-exercised", "not-followed", "not-installed", "not-provoked", "not-watched",
		"nothing-installed", "owner-not-judged", "removal-not-seen", "stand-in", "stand-in-part", "tests-failed", "toolbox",
		"unknown-origin", "variant-not-run", "webhook-not-called", "workload-not-run",
	}
	if got := AllowedGaps(); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestEveryGapHasWordsForTheHeadline(t *testing.T) {
	for i, row := range Gaps {
		if row.State == "" {
			t.Errorf("row %d, of the kind %s, has no State", i, row.Kind)
		}
	}
}
