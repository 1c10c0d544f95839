package assert

import (
	"slices"

	"github.com/lifecycle/lifecycle/pkg/record"
)

// The names of the checks.
const (
	namespaceMissing   = "namespace-missing"
	namespaceWrong     = "namespace-wrong"
	hookServiceAccount = "hook-serviceaccount"
	hookDependency     = "hook-dependency"
	rbacDenied         = "rbac-denied"
	hookFailed         = "hook-failed"
	hookLog            = "hook-log"
	installFailed      = "install-failed"
	uninstallFailed    = "uninstall-failed"
	collateral         = "collateral"
	stuckFinalizer     = "stuck-finalizer"
	deadWebhook        = "dead-webhook"
	keepPolicy         = "keep-policy"
	leftoverHook       = "leftover-hook"
	leftoverPVC        = "leftover-pvc"
	leftover           = "leftover"
	reinstall          = "reinstall"
	nameCollision      = "name-collision"
)

// definition is a Check that works on an indexed recording, so that Judge
// builds the index once for all of them.
type definition struct {
	name, summary, doc string
	run                func(*view) []*fault
}

var definitions = []definition{
	namespaceMissingCheck, namespaceWrongCheck, hookServiceAccountCheck, hookDependencyCheck, rbacDeniedCheck,
	hookFailedCheck, hookLogCheck, installFailedCheck, uninstallFailedCheck, collateralCheck, stuckFinalizerCheck,
	deadWebhookCheck, keepPolicyCheck, leftoverHookCheck, leftoverPVCCheck, leftoverCheck, reinstallCheck, nameCollisionCheck,
}

// Checks returns every check, causes before their usual consequences.
func Checks() []*Check {
	all := make([]*Check, len(definitions))
	for i, d := range definitions {
		all[i] = &Check{Name: d.name, Summary: d.summary, Doc: d.doc, Run: func(rec *record.Recording) []Finding {
			var found []Finding
			for _, f := range d.apply(index(rec)) {
				found = append(found, f.Finding)
			}
			return found
		}}
	}
	return all
}

// apply runs the check if it counts in this lifecycle, and keeps the worst
// finding for each object: a hook may well run twice.
func (d definition) apply(v *view) []*fault {
	if !counts(d.name, v.Probe) {
		return nil
	}
	var kept []*fault
	at := map[record.Ref]int{}
	for _, f := range d.run(v) {
		f.Check = d.name
		if i, seen := at[f.Object]; !seen {
			at[f.Object] = len(kept)
			kept = append(kept, f)
		} else if f.Severity.rank() > kept[i].Severity.rank() {
			kept[i] = f
		}
	}
	return kept
}

// counts says whether a check may judge a probe's lifecycle. A probe breaks
// things on purpose, and what it broke must not be blamed on the chart.
func counts(check string, probe record.Probe) bool {
	among := func(names ...string) bool { return slices.Contains(names, check) }
	switch probe {
	case "":
		return !among(reinstall, nameCollision)
	case record.ProbeUpgrade:
		return !among(reinstall, nameCollision, namespaceMissing, namespaceWrong)
	case record.ProbeReinstall:
		return among(reinstall)
	case record.ProbeNeighbour:
		return among(collateral, nameCollision)
	case record.ProbeFailedInstall, record.ProbeRetry:
		return among(hookServiceAccount, hookDependency, rbacDenied, hookFailed, hookLog, uninstallFailed, collateral)
	case record.ProbeSlowHook:
		return among(hookServiceAccount, hookDependency)
	case record.ProbeSlowDelete:
		return among(rbacDenied, hookFailed, hookLog, uninstallFailed)
	case record.ProbeRestricted:
		return among(hookFailed, installFailed, uninstallFailed)
	}
	return false
}
