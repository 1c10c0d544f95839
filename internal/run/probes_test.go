package run

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lifecycle/lifecycle/internal/model/catalog"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/plan/manifest"
	"github.com/lifecycle/lifecycle/internal/plan/scenario"
	"github.com/lifecycle/lifecycle/pkg/record"
)

func TestEveryRowHasAProbe(t *testing.T) {
	for _, name := range record.Probes() {
		if _, known := catalog.ProbeNamed(name); !known {
			t.Errorf("%s has no row in the catalog", name)
		}
	}
	for _, row := range catalog.Probes {
		if p := probes[row.Name]; (p.scripts == nil) == (p.sequel == nil) {
			t.Errorf("%s must register either scripts or a sequel", row.Name)
		}
	}
	if len(probes) != len(catalog.Probes) {
		t.Errorf("%d probes are registered, and the catalog has %d", len(probes), len(catalog.Probes))
	}
}

func TestOnlyItsOwnFileNamesAProbe(t *testing.T) {
	files, err := filepath.Glob("*.go")
	must(t, err)
	for _, row := range catalog.Probes {
		own := "probe_" + strings.ReplaceAll(string(row.Name), "-", "_") + ".go"
		constant := "record.probe" + strings.ReplaceAll(string(row.Name), "-", "")
		for _, file := range files {
			text, err := os.ReadFile(file)
			must(t, err)
			if named := strings.Contains(strings.ToLower(string(text)), constant); named != (file == own) && !strings.HasSuffix(file, "_test.go") {
				t.Errorf("%s names the %s probe: %v; only %s should", file, row.Name, named, own)
			}
		}
	}
}

// passed is an ordinary lifecycle that went well, with a hook Job at each event.
func passed(events ...string) *record.Recording {
	r := &record.Recording{
		Environment: record.Environment{Capabilities: record.Capabilities{Known: true, Disposable: true}, Traits: catalog.Installers[catalog.Helm]},
		Phases:      []record.Phase{{Name: record.PhaseInstall}, {Name: record.PhaseUninstall}},
	}
	for _, event := range events {
		r.Release.Manifests = append(r.Release.Manifests, record.Manifest{Ref: kube.RefTo(kube.Job, "", event), Hook: &record.Hook{Events: []string{event}}})
	}
	return r
}

func TestWhatAProbeNeeds(t *testing.T) {
	for name, test := range map[string]struct {
		change            func(*record.Recording)
		ruledOut, allowed record.Probe
		reason            string
	}{
		"failed install":   {func(r *record.Recording) { r.Phases[0].Error = "no" }, record.ProbeUpgrade, record.ProbeFailedInstall, "the install failed"},
		"failed uninstall": {func(r *record.Recording) { r.Phases[1].Error = "no" }, record.ProbeReinstall, record.ProbeRetry, "the uninstall failed"},
		"someone's cluster": {
			func(r *record.Recording) { r.Environment.Capabilities.Disposable = false }, record.ProbeSlowDelete, record.ProbeSlowHook, "finalizers on an existing cluster",
		},
		"plain manifests": {
			func(r *record.Recording) { r.Environment.Traits = catalog.Installers[catalog.Apply] }, record.ProbeNeighbour, record.ProbeReinstall, "under another name",
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := passed()
			test.change(r)
			expectMention(t, []string{impossible(test.ruledOut, r)}, test.reason)
			if reason := impossible(test.allowed, r); reason != "" {
				t.Errorf("%s is ruled out: %s", test.allowed, reason)
			}
		})
	}
}

func TestAProbeWithNothingToProvokeAddsNoLifecycle(t *testing.T) {
	p := &Plan{main: &bundle{objects: &manifest.Set{}}, scenario: &scenario.Scenario{}}
	for _, test := range []struct {
		probe record.Probe
		hooks []string
		want  int
	}{
		{record.ProbeRetry, []string{"post-delete"}, 0},
		{record.ProbeRetry, []string{"pre-delete", "pre-delete"}, 1},
		{record.ProbeFailedInstall, []string{"pre-install"}, 0},
		{record.ProbeFailedInstall, []string{"post-delete"}, 1},
		{record.ProbeRestricted, nil, 0},
		{record.ProbeRestricted, []string{"pre-install"}, 0}, // there is no workload to compare with
		{record.ProbeRollback, []string{"pre-upgrade"}, 0},
		{record.ProbeRollback, []string{"post-rollback"}, 1},
		{record.ProbeInterruptedInstall, []string{"pre-delete"}, 0},
		{record.ProbeInterruptedInstall, []string{"pre-install", "pre-install", "post-install"}, 2},
		{record.ProbeQuickReinstall, []string{"pre-install"}, 0},
		{record.ProbeUpgrade, []string{"pre-delete"}, 0},
		{record.ProbePlanted, []string{"pre-delete"}, 0},
		{record.ProbeAbsentType, []string{"pre-delete"}, 0},
		{record.ProbeSlowHook, []string{"pre-install", "pre-delete", "post-delete"}, 2},
		{record.ProbeSlowDelete, []string{"pre-delete"}, 0},
	} {
		if got := len(probes[test.probe].scripts(p, passed(test.hooks...))); got != test.want {
			t.Errorf("%s with the hooks %q has %d lifecycles, want %d", test.probe, test.hooks, got, test.want)
		}
	}
}
