package probe

import (
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/lifecycle/lifecycle/internal/model/catalog"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/plan"
	"github.com/lifecycle/lifecycle/internal/plan/manifest"
	"github.com/lifecycle/lifecycle/internal/plan/scenario"
	"github.com/lifecycle/lifecycle/pkg/record"
)

func TestEveryRowHasAProbe(t *testing.T) {
	for _, row := range catalog.Probes {
		if p := Named(row.Name); (p.Scripts == nil) == (p.Continuation == nil) {
			t.Errorf("%s must be listed, with either scripts or a continuation", row.Name)
		}
	}
	if len(all) != len(catalog.Probes) {
		t.Errorf("%d probes are listed, and the catalog has %d", len(all), len(catalog.Probes))
	}
}

// sourcesOfRun returns the text of each file in internal/run that is no test, by its path from there.
func sourcesOfRun(t *testing.T) map[string]string {
	t.Helper()
	root, sources := os.DirFS(".."), map[string]string{}
	err := fs.WalkDir(root, ".", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		text, err := fs.ReadFile(root, path)
		sources[path] = string(text)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return sources
}

func TestOnlyItsOwnFileNamesAProbe(t *testing.T) {
	for path, text := range sourcesOfRun(t) {
		for _, row := range catalog.Probes {
			own := "probe/" + strings.ReplaceAll(string(row.Name), "-", "_") + ".go"
			constant := "record.probe" + strings.ReplaceAll(string(row.Name), "-", "")
			if named := strings.Contains(strings.ToLower(text), constant); named != (path == own) {
				t.Errorf("%s names the %s probe: %v; only %s should", path, row.Name, named, own)
			}
		}
	}
}

func TestNoFileNamesACheck(t *testing.T) {
	for path, text := range sourcesOfRun(t) {
		for _, check := range catalog.Checks {
			isHelmsWord := slices.Contains(kube.DeletePolicyNames, check.Name) // "hook-failed" is a delete policy too
			if !isHelmsWord && strings.Contains(text, strconv.Quote(check.Name)) {
				t.Errorf("%s names the check %s", path, check.Name)
			}
		}
	}
}

func TestOnlyTheGuardAsksWhetherAClusterIsDisposable(t *testing.T) {
	for path, text := range sourcesOfRun(t) {
		if asks := strings.Contains(text, "apabilities.Disposable"); asks != (path == "guard/guard.go") {
			t.Errorf("%s reads the capability: %v", path, asks)
		}
	}
}

// passed is an ordinary lifecycle that went well, with a hook Job at each event.
func passed(events ...string) *record.Recording {
	r := &record.Recording{
		Environment: record.Environment{
			Capabilities: record.Capabilities{Known: true, Disposable: true},
			Traits:       catalog.Installers[catalog.Helm],
		},
		Phases: []record.Phase{{Name: record.PhaseInstall}, {Name: record.PhaseUninstall}},
	}
	for _, event := range events {
		hook := record.Manifest{Ref: kube.RefTo(kube.Job, "", event), Hook: &record.Hook{Events: []string{event}}}
		r.Release.Manifests = append(r.Release.Manifests, hook)
	}
	return r
}

func TestWhatAProbeNeeds(t *testing.T) {
	for name, test := range map[string]struct {
		change            func(*record.Recording)
		ruledOut, allowed record.Probe
		reason            string
	}{
		"failed install": {
			func(r *record.Recording) { r.Phases[0].Error = "no" },
			record.ProbeUpgrade, record.ProbeFailedInstall, "the install failed",
		},
		"failed uninstall": {
			func(r *record.Recording) { r.Phases[1].Error = "no" },
			record.ProbeReinstall, record.ProbeRetry, "the uninstall failed",
		},
		"someone's cluster": {
			func(r *record.Recording) { r.Environment.Capabilities.Disposable = false },
			record.ProbeSlowDelete, record.ProbeSlowHook, "finalizers on an existing cluster",
		},
		"plain manifests": {
			func(r *record.Recording) { r.Environment.Traits = catalog.Installers[catalog.Apply] },
			record.ProbeNeighbour, record.ProbeReinstall, "under another name",
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := passed()
			test.change(r)
			if reason := ReasonNotToRun(test.ruledOut, r); !strings.Contains(reason, test.reason) {
				t.Errorf("%s: got %q, want %q", test.ruledOut, reason, test.reason)
			}
			if reason := ReasonNotToRun(test.allowed, r); reason != "" {
				t.Errorf("%s is ruled out: %s", test.allowed, reason)
			}
		})
	}
}

func TestAProbeWithNothingToProvokeAddsNoLifecycle(t *testing.T) {
	p := &plan.Plan{Main: &plan.Bundle{Objects: &manifest.Set{}}, Scenario: &scenario.Scenario{}}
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
		if got := len(Named(test.probe).Scripts(p, Index(passed(test.hooks...)))); got != test.want {
			t.Errorf("%s with the hooks %q has %d lifecycles, want %d", test.probe, test.hooks, got, test.want)
		}
	}
}
