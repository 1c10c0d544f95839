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
	Needs         Needs
	// Checks may judge its lifecycle. A probe breaks things on purpose, and what it
	// broke must not be blamed on the chart. With none, all of the scope Lifecycles do.
	Checks []string
	// From is the first phase that is judged. What comes before only sets the scene.
	From record.PhaseName
}

// Needs is what a probe cannot run without.
type Needs struct {
	// Install is a chart that installed in the ordinary lifecycle, and Uninstall one that then uninstalled.
	Install, Uninstall bool
	// Disposable is a cluster, and Templates an installer, with that capability or trait.
	Disposable, Templates bool
}

var deleteHookChecks = []string{"hook-serviceaccount", "hook-dependency", "rbac-denied", "hook-failed", "hook-log", "uninstall-failed", "collateral"}

// Probes are in the order of record.Probes.
var Probes = []Probe{
	{
		Name: record.ProbeReinstall, Examples: []string{"new-password-old-volume"},
		Does: "Installs again under the same name, then under another", Catches: "Leftovers that block it; a new password on an old volume",
		Needs: Needs{Install: true, Uninstall: true}, Checks: []string{"reinstall"},
	}, {
		Name: record.ProbeUpgrade, Examples: []string{"upgrade-recreates-account"},
		Does: "Upgrades before the uninstall, from `upgradeFrom` or else to itself", Catches: "Hooks that only upgrades run; accounts recreated under running pods",
		Needs: Needs{Install: true}, From: record.PhaseUpgrade,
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
	return scope == Lifecycles || scope == Manifests && p.Name == ""
}
