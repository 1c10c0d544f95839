package catalog

import (
	"slices"

	"github.com/lifecycle/lifecycle/pkg/record"
)

// Probe is a row of the table of probes. The probe's steps are in one file under internal/run.
type Probe struct {
	Name record.Probe
	// Does and Catches are the two columns that describe the probe in the manual: what it does, and which faults it finds.
	Does, Catches string
	// Examples names the folders under scenarios/ that demonstrate the probe.
	Examples []string
	// Always is set on a probe that is enabled in every test run, and that neither a scenario nor a flag can select.
	Always bool
	Needs  Needs
	// Judges are the roles of the checks that run in the probe's lifecycle, beside the checks whose rows list
	// the probe. A probe breaks things on purpose, and what it broke must not be blamed on the chart.
	Judges Role
	// JudgesAll is set instead of Judges when the probe breaks nothing, so that every check of the scope AnyLifecycle runs.
	JudgesAll bool
	// From is the first phase that is judged. Earlier phases are only the probe's set-up.
	From record.PhaseName
	// Tests is the phase that the probe is meant to exercise. If an earlier phase fails, the probe is incomplete.
	Tests record.PhaseName
	// StagesFailure is set on a probe that makes a phase fail on purpose.
	StagesFailure bool
	// Unjudged is set on a probe whose recordings give no findings and no gaps, because they are input for another command,
	// such as "lifecycle fix".
	Unjudged bool
	// OfStack is set on a probe that tests a stack of releases as a whole. Any other probe runs for each
	// release in turn, with the earlier releases installed as if they were under "requires".
	OfStack bool
}

// Needs lists what a probe cannot run without.
type Needs struct {
	// Install and Uninstall require that the phase of that name succeeded in the ordinary lifecycle.
	Install, Uninstall bool
	// Disposable asks for a cluster that may be damaged.
	Disposable bool
	// Templates asks for an installer that renders a chart.
	Templates bool
	// History asks for an installer that stores the release's revisions.
	History bool
}

// Sets of roles that several probes judge.
const (
	// missingPrerequisites are the faults that keep a hook's pod from starting.
	missingPrerequisites = MissingServiceAccount | MissingDependency
	// deleteHookErrors are the faults of a delete hook whose pod runs.
	deleteHookErrors = DeniedRequest | FailedHook | LoggedError | FailedUninstall
	// deleteHookFaults are all the faults that a delete hook can have or cause.
	deleteHookFaults = missingPrerequisites | deleteHookErrors | HarmToOthers
)

// Probes is the table of probes, in the order in which they run.
var Probes = []Probe{
	{
		Name:     record.ProbePlanted,
		Does:     "[Creates](#planted-objects) the objects that a hook looked for and did not find",
		Catches:  "Faults in the branches of a script that need an object",
		Examples: []string{"cleanup-finds-nothing"},
		Always:   true,
		Needs:    Needs{Install: true, Disposable: true},
		Judges:   FailedInstall | deleteHookErrors | HarmToOthers,
	}, {
		Name:     record.ProbeAbsentType,
		Does:     "Uninstalls without the stand-in CRDs that only a delete hook uses",
		Catches:  "A hook that fails where an optional CRD is absent",
		Examples: []string{"cleanup-needs-crd"},
		Always:   true,
		Needs:    Needs{Install: true, Uninstall: true},
		From:     record.PhaseUninstall,
	}, {
		Name:     record.ProbeSamples,
		Does:     "Gives the operator [custom resources](#samples), deletes them, and uninstalls while they are there again",
		Catches:  "A teardown that is denied, hangs or leaves something; an uninstall that strands users' objects",
		Examples: []string{"operator-teardown"},
		Always:   true,
		Needs:    Needs{Install: true},
		Judges:   deleteHookErrors | HarmToOthers | SurvivingObject,
		From:     record.PhaseSamples,
	}, {
		Name:     record.ProbeRepair,
		Does:     "Only in [`fix`](fix.md#the-proof): upgrades from the unedited chart, and uninstalls beside a second release",
		Catches:  "An edit that harms a release that is already installed",
		Examples: []string{"cleanup-hook-cannot-wait"},
		Always:   true,
		Needs:    Needs{Install: true},
		Unjudged: true,
	}, {
		Name:     record.ProbeReinstall,
		Does:     "Installs again under the same name, then under another",
		Catches:  "Leftovers that block it; kept data that it deletes; a new password on an old volume",
		Examples: []string{"new-password-old-volume"},
		Needs:    Needs{Install: true, Uninstall: true},
		Tests:    record.PhaseReinstall,
	}, {
		Name:      record.ProbeUpgrade,
		Does:      "Upgrades from `upgradeFrom`, or else to the next version. Runs unasked for an untried upgrade hook",
		Catches:   "Hooks that only upgrades run; what an upgrade deletes, recreates or resets; a version in an immutable field",
		Examples:  []string{"upgrade-recreates-account", "upgrade-resets-field", "version-in-selector"},
		Needs:     Needs{Install: true},
		JudgesAll: true,
		From:      record.PhaseUpgrade,
		Tests:     record.PhaseUpgrade,
	}, {
		Name:     record.ProbeNeighbour,
		Does:     "Keeps `NAME-2` in the same namespace and `NAME` in another",
		Catches:  "Loose selectors; colliding names",
		Examples: []string{"cleanup-hits-neighbour", "cluster-role-collides"},
		Needs:    Needs{Install: true, Templates: true},
		Judges:   HarmToOthers,
	}, {
		Name:          record.ProbeFailedInstall,
		Does:          "Makes the install fail part-way, then uninstalls",
		Catches:       "Delete hooks that need what was never created",
		Examples:      []string{"cleanup-after-failed-install"},
		Judges:        deleteHookFaults,
		From:          record.PhaseUninstall,
		StagesFailure: true,
	}, {
		Name:          record.ProbeRetry,
		Does:          "Interrupts the uninstall in its pre-delete hooks, then runs it again",
		Catches:       "Hooks that cannot run twice",
		Examples:      []string{"cleanup-cannot-run-twice"},
		Needs:         Needs{Install: true},
		Judges:        deleteHookFaults,
		From:          record.PhaseUninstall,
		StagesFailure: true,
	}, {
		Name:          record.ProbeSlowHook,
		Does:          "Holds each delete hook's pod back until Helm gives up",
		Catches:       "A ServiceAccount that is deleted while its Job runs",
		Examples:      []string{"hook-account-missing"},
		Needs:         Needs{Install: true},
		Judges:        missingPrerequisites,
		From:          record.PhaseUninstall,
		StagesFailure: true,
	}, {
		Name:     record.ProbeSlowDelete,
		Does:     "Keeps what a hook deletes terminating for a while. Runs unasked if the hook may not get, list and watch that",
		Catches:  "Missing `list` and `watch` on any kind",
		Examples: []string{"cleanup-of-slow-object"},
		Needs:    Needs{Install: true, Disposable: true},
		Judges:   deleteHookErrors,
		From:     record.PhaseUninstall,
	}, {
		Name:     record.ProbeRestricted,
		Does:     "Enforces the strictest Pod Security level that the chart's workloads meet",
		Catches:  "Hook pods that are refused where the workloads are admitted",
		Examples: []string{"hook-not-restricted"},
		Needs:    Needs{Install: true},
		Judges:   FailedHook | FailedPhase,
	}, {
		Name:      record.ProbeRollback,
		Does:      "Upgrades, rolls back and uninstalls",
		Catches:   "Hooks that only upgrades and rollbacks run; no way back to `upgradeFrom`",
		Examples:  []string{"rollback-loses-account"},
		Needs:     Needs{Install: true, History: true},
		JudgesAll: true,
		From:      record.PhaseUpgrade,
		Tests:     record.PhaseRollback,
	}, {
		Name:     record.ProbeLongName,
		Does:     "Gives the release a name of 53 characters",
		Catches:  "Names that exceed a limit or collide once truncated; a release that cannot be uninstalled",
		Examples: []string{"name-too-long"},
		Needs:    Needs{Install: true, Uninstall: true, Templates: true},
	}, {
		Name:     record.ProbeQuickReinstall,
		Does:     "Installs again at once, while the old pods and PVCs are terminating",
		Catches:  "An install that fails, or adopts an object that then vanishes",
		Examples: []string{"reinstall-meets-old-claim"},
		Needs:    Needs{Install: true, Uninstall: true, Disposable: true},
		Tests:    record.PhaseReinstall,
	}, {
		Name:          record.ProbeInterruptedInstall,
		Does:          "Interrupts the install in a hook, so that the release stays pending; then uninstalls and installs again",
		Catches:       "Hooks that block the uninstall or the next install",
		Examples:      []string{"install-interrupted"},
		Needs:         Needs{Install: true, Uninstall: true, History: true},
		Judges:        deleteHookFaults,
		From:          record.PhaseUninstall,
		StagesFailure: true,
	}, {
		Name:     record.ProbeOperatorRestart,
		Does:     "Kills the operator between the writes with which it removes a custom resource, at up to 8 points",
		Catches:  "A finalizer that goes before the work is done; a teardown that cannot run twice",
		Examples: []string{"finalizer-goes-first"},
		Needs:    Needs{Install: true, Disposable: true},
		Judges:   DeniedRequest | SurvivingObject,
		From:     record.PhaseSamples,
	}, {
		Name:     record.ProbeWrongOrder,
		Does:     "Removes the releases of a [stack](gitops.md#stacks) in the order of their install",
		Catches:  "What hangs once its operator or its ServiceAccount has gone",
		Examples: []string{"stack-removed-in-wrong-order"},
		OfStack:  true,
		Needs:    Needs{Install: true, Uninstall: true},
		Judges:   missingPrerequisites | DeniedRequest | FailedHook | FailedUninstall,
		From:     record.PhaseUninstall,
	},
}

// SelectableProbes returns the names of the probes that a scenario or a flag can ask for, in the order in which they run.
func SelectableProbes() []record.Probe {
	var names []record.Probe
	for _, probe := range Probes {
		if !probe.Always {
			names = append(names, probe.Name)
		}
	}
	return names
}

// ProbeNamed returns the row of the probe with that name. The empty name stands for the ordinary lifecycle.
// A probe that only a later version of lifecycle knows gets a row under which no check runs.
func ProbeNamed(name record.Probe) (row Probe, known bool) {
	if name == "" {
		return Probe{JudgesAll: true}, true
	}
	for _, probe := range Probes {
		if probe.Name == name {
			return probe, true
		}
	}
	return Probe{Name: name}, false
}

// Runs reports whether a check runs in the probe's lifecycle.
func (p Probe) Runs(check Check) bool {
	switch {
	case slices.Contains(check.Probes, p.Name):
		return true
	case check.Scope == OrdinaryLifecycle:
		return p.Name == ""
	case check.Scope == AnyLifecycle:
		return p.JudgesRole(check.Role)
	}
	return false
}

// JudgesRole reports whether the checks that have a role run in the probe's lifecycle.
func (p Probe) JudgesRole(role Role) bool { return p.JudgesAll || p.Judges.Has(role) }
