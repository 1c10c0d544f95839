// Package probe holds the probes. A probe adds lifecycles in which something happens that the ordinary one lacks,
// such as an upgrade or an interrupted uninstall.
//
// Each probe is one file here, named in the list below. Its row in catalog.Probes says what it needs and how it is judged.
package probe

import (
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/internal/model/catalog"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/plan"
	"github.com/lifecycle/lifecycle/internal/run/guard"
	"github.com/lifecycle/lifecycle/internal/run/script"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// Probe is what one probe does. It sets either Scripts or Continuation.
type Probe struct {
	Name record.Probe
	// Scripts returns a script for each of its lifecycles, or none if the ordinary lifecycle shows nothing for it to test.
	Scripts func(p *plan.Plan, ordinary *index.Release) []script.Script
	// Unasked, if set, reports whether the lifecycles so far call for the probe even though the scenario does not.
	Unasked func(ordinary *index.Release) bool
	// Rounds, if set, is the maximum number of calls of Scripts. Each call sees the lifecycles so far in ordinary.Probes.
	Rounds int
	// Gaps, if set, is called after the last round, and says what the probe could not test.
	Gaps func(p *plan.Plan, ordinary *index.Release) []record.Gap
	// Continuation is a step that continues the ordinary lifecycle after its uninstall, before its cleanup.
	Continuation script.Step
}

var all = []Probe{
	planted,
	absentType,
	withSamples,
	repair,
	reinstall,
	upgrade,
	neighbour,
	failedInstall,
	retry,
	slowHook,
	slowDelete,
	restricted,
	rollback,
	longName,
	quickReinstall,
	interruptedInstall,
	operatorRestart,
	wrongOrder,
}

// Named returns the probe with a name, or the zero Probe.
func Named(name record.Probe) Probe {
	if i := slices.IndexFunc(all, func(p Probe) bool { return p.Name == name }); i >= 0 {
		return all[i]
	}
	return Probe{}
}

// Index returns a recording as its release under test saw it, ready for a probe to read.
func Index(r *record.Recording) *index.Release {
	l := index.New(r)
	return l.Open(&l.Release, record.PartyRelease)
}

// ReasonNotToRun says what a probe needs and the ordinary lifecycle lacked, or returns "".
func ReasonNotToRun(name record.Probe, ordinary *record.Recording) string {
	row, _ := catalog.ProbeNamed(name)
	env := ordinary.Environment
	failed := func(name record.PhaseName) bool {
		phase := ordinary.Phase(name)
		return phase == nil || phase.Error != ""
	}
	switch {
	case slices.ContainsFunc(ordinary.Gaps, func(gap record.Gap) bool { return gap.Blocking }):
		return "the ordinary lifecycle was inconclusive"
	case row.Needs.Install && failed(record.PhaseInstall):
		return "the install failed"
	case row.Needs.Uninstall && failed(record.PhaseUninstall):
		return "the uninstall failed"
	case row.Needs.Disposable && !guard.Allows(env.Capabilities, guard.DisposableCluster):
		return "it needs the audit log, and would put finalizers on an existing cluster"
	case row.Needs.History && !env.Traits.StoresRelease:
		return "the installer keeps no history of the release"
	case row.Needs.Templates && !env.Traits.RendersTemplates:
		return "plain manifests cannot be installed under another name"
	}
	return ""
}

// hooksAt returns the hook Jobs and Pods that the installer runs at the given events, in the order in which it does.
func hooksAt(rel *index.Release, events ...string) []*record.Manifest {
	var hooks []*record.Manifest
	for _, event := range events {
		turnedOff := rel.InstallHooksOff
		if strings.HasSuffix(event, "-delete") {
			turnedOff = rel.UninstallHooksOff
		}
		if turnedOff || !rel.Environment.Traits.RunsHooks {
			continue
		}
		for _, m := range rel.Manifests.All {
			if m.Hook.On(event) && kube.IsJobOrPod(m.Ref) {
				hooks = append(hooks, m)
			}
		}
	}
	return hooks
}

// rendersHookAt reports whether a release has a hook of any kind for one of the events.
func rendersHookAt(rel *index.Release, events ...string) bool {
	return slices.ContainsFunc(rel.Manifests.All, func(m *record.Manifest) bool { return m.Hook.On(events...) })
}
