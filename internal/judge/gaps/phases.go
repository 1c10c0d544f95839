package gaps

import (
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/internal/judge/describe"
	"github.com/lifecycle/lifecycle/internal/judge/finding"
	"github.com/lifecycle/lifecycle/internal/model/catalog"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/text/prose"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// failedPhaseGaps returns a gap for each failed phase that is not the chart's fault.
func failedPhaseGaps(rel *index.Release, drafts []*finding.Draft) []*Gap {
	var all []*Gap
	for i := range rel.Phases {
		if phase := &rel.Phases[i]; index.PhaseFailed(phase) {
			all = append(all, failedPhaseGap(phase, drafts))
		}
	}
	return all
}

// failedPhaseGap returns the gap for a failed phase, or nil if the failure may be the chart's fault and so is left to the
// checks.
func failedPhaseGap(phase *record.Phase, drafts []*finding.Draft) *Gap {
	const stepFailed = "The %s step failed: %s."
	reason := prose.Clause(describe.PhaseError(phase))
	isHarnessStep := phase.Name == record.PhasePrepare || phase.Name == record.PhaseSettle
	// Most probes only repeat the install, which succeeded in the ordinary lifecycle, so no check judges its failure.
	isProbeSetUp := phase.Name == record.PhaseInstall && !isReported(phase, drafts)
	switch {
	case phase.Name == record.PhaseTest:
		return failedTests(reason)
	case isProbeSetUp && strings.Contains(phase.Error, " is invalid: "):
		// It would fail again in the next run, so users must be able to allow it.
		gap := newGap(catalog.ProbeNotCompleted, noObject, stepFailed, phase.Name, reason)
		gap.Blocking = true
		return gap
	case isHarnessStep || isProbeSetUp || failedBecauseOfCluster(phase):
		return clusterFailure(stepFailed, phase.Name, reason)
	case phase.Name == record.PhaseAfterInstall:
		gap := newGap(catalog.IncompleteRecording, noObject, stepFailed, phase.Name, reason)
		gap.Blocking = true
		gap.mayCause = func(draft *finding.Draft) bool {
			return draft.IsAboutUsersSurvivor() || draft.Hook != nil && draft.Hook.RanInUninstall()
		}
		return gap
	case phase.Name == record.PhaseNeighbour:
		return newGap(catalog.NeighbourNotInstalled, noObject,
			"A neighbour could not be installed, so harm to it would not show: %s.", reason)
	}
	return nil
}

// isReported reports whether a finding is about the failure of a phase, or about a hook that the phase failed on.
func isReported(phase *record.Phase, drafts []*finding.Draft) bool {
	return slices.ContainsFunc(drafts, func(draft *finding.Draft) bool {
		return draft.Phase == phase || phase.Name != record.PhaseInstall && draft.Hook != nil && draft.Hook.Phase == phase
	})
}

// incompleteProbe returns a gap if a probe did not bring about the situation that it is meant to test, or else nil. The gap
// makes the verdict inconclusive if a step that only prepares the probe failed, and no finding says why.
func incompleteProbe(rel *index.Release, drafts []*finding.Draft) *Gap {
	probe, _ := catalog.ProbeNamed(rel.Probe)
	if rel.Probe == "" || len(rel.Phases) == 0 {
		return nil
	}
	failed := firstFailedInstallerCall(rel)
	if failed != nil && failed.Name == record.PhaseInstall {
		return nil // that is a finding or a gap of its own
	}
	if failed != nil && !isReported(failed, drafts) {
		gap := newGap(catalog.ProbeNotCompleted, noObject, "The %s step failed, so the probe did not test all that it should: %s.",
			failed.Name, prose.Clause(describe.PhaseError(failed)))
		gap.Blocking = probe.Tests != "" && failed.Name != probe.Tests
		return gap
	}
	if probe.Tests != "" && rel.Phase(probe.Tests) == nil {
		return newGap(catalog.ProbeNotCompleted, noObject, "The %s step was never tried.", probe.Tests)
	}
	staged := slices.ContainsFunc(rel.Phases, func(phase record.Phase) bool { return phase.Staged })
	if probe.StagesFailure && !staged && failed == nil {
		return newGap(catalog.ProbeNotCompleted, noObject, "The probe found no step that it could make fail, so it provoked nothing.")
	}
	return nil
}

// installerCalls are the phases in which the installer acts on the release under test.
var installerCalls = []record.PhaseName{
	record.PhaseInstall, record.PhaseUpgrade, record.PhaseRollback, record.PhaseUninstall, record.PhaseReinstall,
}

// firstFailedInstallerCall returns the first call of the installer that failed without a probe having made it fail, or nil.
func firstFailedInstallerCall(rel *index.Release) *record.Phase {
	for i := range rel.Phases {
		if phase := &rel.Phases[i]; slices.Contains(installerCalls, phase.Name) && index.PhaseFailed(phase) {
			return phase
		}
	}
	return nil
}
