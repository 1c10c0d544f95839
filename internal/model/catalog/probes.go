package catalog

import (
	"slices"

	"github.com/lifecycle/lifecycle/pkg/record"
)

// Probe is the row of a probe, whose steps are in internal/run.
type Probe struct {
	Name record.Probe
	// Does and Catches are its line in the manual, and Examples are folders of scenarios/.
	Does, Catches string
	Examples      []string
	// Always is set on a probe that every run has.
	Always bool
	Needs  Needs
	// Checks may judge its lifecycle. A probe breaks things on purpose, and what it
	// broke must not be blamed on the chart. With none, all of the scope Lifecycles do, and those in Also.
	Checks, Also []string
	// From is the first phase that is judged. What comes before only sets the scene.
	From record.PhaseName
	// OfStack is set on one that is about a stack as a whole. Any other runs for each
	// release of it in turn, with the earlier ones installed as if under "requires".
	OfStack bool
}

// Needs is what a probe cannot run without.
type Needs struct {
	// Install is a chart that installed in the ordinary lifecycle, and Uninstall one that then uninstalled.
	Install, Uninstall bool
	// Disposable is a cluster, and Templates an installer, with that capability or trait.
	Disposable, Templates bool
	// History is an installer that stores a release.
	History bool
}

var deleteHookChecks = []string{"hook-serviceaccount", "hook-dependency", "rbac-denied", "hook-failed", "hook-log", "uninstall-failed", "collateral"}

// Probes are in the order in which they run.
var Probes = []Probe{
	{
		Name: record.ProbePlanted, Examples: []string{"cleanup-finds-nothing"}, Always: true,
		Does: "[Plants](#planted-objects) what a hook looked for in vain", Catches: "Faults in the branches of a script that need an object",
		Needs: Needs{Install: true, Disposable: true}, Checks: append([]string{"install-failed"}, deleteHookChecks[2:]...),
	}, {
		Name: record.ProbeAbsentType, Examples: []string{"cleanup-needs-crd"}, Always: true,
		Does: "Uninstalls without the stand-in CRDs that only a delete hook uses", Catches: "A hook that fails where an optional CRD is absent",
		Needs: Needs{Install: true, Uninstall: true}, Checks: []string{"hook-needs-type"}, From: record.PhaseUninstall,
	}, {
		Name: record.ProbeReinstall, Examples: []string{"new-password-old-volume"},
		Does: "Installs again under the same name, then under another", Catches: "Leftovers that block it; a new password on an old volume",
		Needs: Needs{Install: true, Uninstall: true}, Checks: []string{"reinstall"},
	}, {
		Name: record.ProbeUpgrade, Examples: []string{"upgrade-recreates-account", "upgrade-resets-field", "version-in-selector"},
		Does: "Upgrades before the uninstall, from `upgradeFrom` or else to the same chart with the next version", Catches: "Hooks that only upgrades run; what an upgrade deletes, makes anew or resets; a version in an immutable field",
		Needs: Needs{Install: true}, Also: []string{"upgrade-damage"}, From: record.PhaseUpgrade,
	}, {
		Name: record.ProbeNeighbour, Examples: []string{"cleanup-hits-neighbour", "cluster-role-collides"},
		Does: "Keeps `NAME-2` in the same namespace and `NAME` in another", Catches: "Loose selectors; colliding names",
		Needs: Needs{Install: true, Templates: true}, Checks: []string{"collateral", "name-collision"},
	}, {
		Name: record.ProbeFailedInstall, Examples: []string{"cleanup-after-failed-install"},
		Does: "Makes the install fail part-way, then uninstalls", Catches: "Delete hooks that need what was never created",
		Checks: deleteHookChecks, From: record.PhaseUninstall,
	}, {
		Name: record.ProbeRetry, Examples: []string{"cleanup-cannot-run-twice"},
		Does: "Interrupts the uninstall in its pre-delete hooks, then runs it again", Catches: "Hooks that cannot run twice",
		Needs: Needs{Install: true}, Checks: deleteHookChecks, From: record.PhaseUninstall,
	}, {
		Name: record.ProbeSlowHook, Examples: []string{"hook-account-missing"},
		Does: "Holds each delete hook's pod back until Helm gives up", Catches: "The account removed under a live Job",
		Needs: Needs{Install: true}, Checks: []string{"hook-serviceaccount", "hook-dependency"}, From: record.PhaseUninstall,
	}, {
		Name: record.ProbeSlowDelete, Examples: []string{"cleanup-of-slow-object"},
		Does: "Makes everything that a hook deletes linger", Catches: "Missing `list` and `watch` on any kind",
		Needs: Needs{Install: true, Disposable: true}, Checks: []string{"rbac-denied", "hook-failed", "hook-log", "uninstall-failed"}, From: record.PhaseUninstall,
	}, {
		Name: record.ProbeRestricted, Examples: []string{"hook-not-restricted"},
		Does: "Enforces the strictest Pod Security level that the chart's workloads meet", Catches: "Hook pods that alone are refused",
		Needs: Needs{Install: true}, Checks: []string{"hook-failed", "install-failed", "uninstall-failed"},
	}, {
		Name: record.ProbeRollback, Examples: []string{"rollback-loses-account"},
		Does: "Upgrades, rolls back and uninstalls", Catches: "Hooks that only rollbacks run; no way back to `upgradeFrom`",
		Needs: Needs{Install: true, History: true}, From: record.PhaseRollback,
	}, {
		Name: record.ProbeLongName, Examples: []string{"name-too-long"},
		Does: "Gives the release a name of 53 characters", Catches: "Names that pass a limit or collide once cut; a release that cannot be uninstalled",
		Needs: Needs{Install: true, Uninstall: true, Templates: true}, Checks: []string{"long-name"},
	}, {
		Name: record.ProbeQuickReinstall, Examples: []string{"reinstall-meets-old-claim"},
		Does: "Installs again at once, while the old pods and claims are terminating", Catches: "An install that fails, or takes over what then vanishes",
		Needs: Needs{Install: true, Uninstall: true, Disposable: true}, Checks: []string{"reinstall"},
	}, {
		Name: record.ProbeInterruptedInstall, Examples: []string{"install-interrupted"},
		Does: "Cuts the install off in a hook, so that the release stays pending; then uninstalls and installs again", Catches: "Hooks that block the uninstall or the next install",
		Needs: Needs{Install: true, Uninstall: true, History: true}, Checks: append([]string{"reinstall"}, deleteHookChecks...), From: record.PhaseUninstall,
	}, {
		Name: record.ProbeWrongOrder, Examples: []string{"stack-removed-in-wrong-order"}, OfStack: true,
		Does: "Removes the releases of a [stack](gitops.md#stacks) in the order of their install", Catches: "What hangs once its operator or its account has gone",
		Needs: Needs{Install: true, Uninstall: true}, From: record.PhaseUninstall,
		Checks: []string{"hook-serviceaccount", "hook-dependency", "rbac-denied", "hook-failed", "uninstall-failed", "stuck-finalizer"},
	},
}

// ProbeNamed returns a probe's row. The ordinary lifecycle has the zero row, and
// a probe of a later release one under which no check counts.
func ProbeNamed(name record.Probe) (row Probe, known bool) {
	if i := slices.IndexFunc(Probes, func(p Probe) bool { return p.Name == name }); i >= 0 {
		return Probes[i], true
	} else if name != "" {
		return Probe{Name: name, Checks: []string{}}, false
	}
	return Probe{}, true
}

// Counts reports whether a check may judge the probe's lifecycle.
func (p Probe) Counts(check string) bool {
	if p.Checks != nil {
		return slices.Contains(p.Checks, check)
	}
	scope := CheckNamed(check).Scope
	return scope == Lifecycles || scope == Manifests && p.Name == "" || slices.Contains(p.Also, check)
}
