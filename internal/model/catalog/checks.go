// Package catalog holds the tables of checks, probes, gaps and installers, so that
// planning, running and judging share them without importing one another.
package catalog

import (
	"slices"

	"github.com/lifecycle/lifecycle/pkg/record"
)

// Check is a row of the table of checks. The check's logic and manual are in one file under internal/judge/checks.
type Check struct {
	Name string
	// Codes tell the check's faults apart. Scenario files use names and codes, so neither is ever removed.
	Codes []string
	// Alike are those codes that one fault may have, depending on what else is wrong with the chart. An "allow" entry or a
	// baseline that has one of them accepts the others too, so that mending one fault makes no accepted one new.
	Alike []string
	Scope Scope
	// Role says what the check's findings mean to probes, to gaps and to other checks. It may be zero.
	Role Role
	// Probes lists the probes in whose lifecycles the check always runs, regardless of Scope and Role.
	Probes []record.Probe
	// JudgesRenders is set on a check that also runs on each render of a chart's variants, which is a recording without
	// phases or objects. Only its findings that the manifests prove count there.
	JudgesRenders bool
}

// Scope says which lifecycles a check runs in.
type Scope int

// The scopes.
const (
	// AnyLifecycle is for a check that runs in the ordinary lifecycle (the install and uninstall without a probe), and in
	// the lifecycle of each probe that judges the check's role.
	AnyLifecycle Scope = iota
	// OrdinaryLifecycle is for a check that is not repeated in probes, because it would report the same findings there.
	OrdinaryLifecycle
	// OwnProbes is for a check that runs only in the probes that its row lists.
	OwnProbes
)

// Role is a set of flags that say what sort of fault a check reports. Code outside
// a check's own file refers to findings by role, and never by the check's name.
type Role uint

// The roles.
const (
	IgnoredHook           Role = 1 << iota // the installer does not treat a hook as its author meant
	UnsetNamespace                         // an object has no namespace
	WrongNamespace                         // an object, a reference or a script names the wrong namespace
	MissingServiceAccount                  // a pod lacked its ServiceAccount, or one of that account's roles or bindings
	MissingDependency                      // a hook's pod lacked a ConfigMap, a Secret or a PVC
	DeniedRequest                          // the API server denied a pod's request
	FailedHook                             // a hook's pod failed, could not start or never ended
	LoggedError                            // a hook logged an error
	FailedInstall                          // the install, an upgrade or a rollback failed
	FailedUninstall                        // the uninstall failed
	HarmToOthers                           // the release deleted or changed an object that is not its own
	SurvivingObject                        // an object outlived the release

	// FailedPhase is any failed call of the installer.
	FailedPhase = FailedInstall | FailedUninstall
)

// Has reports whether the set includes any of the given roles.
func (r Role) Has(roles Role) bool { return r&roles != 0 }

// Checks is the table of checks. Reports list findings in this order, so a check for a cause comes before the checks for its
// usual consequences.
var Checks = []Check{
	{
		Name: "hook-annotation", Scope: OrdinaryLifecycle, Role: IgnoredHook, JudgesRenders: true,
		Codes: []string{"event", "delete-policy", "weight", "key", "on-pod"},
	}, {
		Name: "unknown-field", Scope: OrdinaryLifecycle, JudgesRenders: true,
		Codes: []string{"misplaced", "unknown"},
	}, {
		Name: "namespace-missing", Scope: OrdinaryLifecycle, Role: UnsetNamespace, JudgesRenders: true,
		Codes: []string{"unset", "splits-release"},
		Alike: []string{"unset", "splits-release"},
	}, {
		Name: "namespace-wrong", Scope: OrdinaryLifecycle, Role: WrongNamespace, JudgesRenders: true,
		Codes: []string{"fixed", "system", "from-values", "reference", "script", "left-behind"},
	}, {
		Name: "hook-serviceaccount", Role: MissingServiceAccount, JudgesRenders: true,
		Codes: slices.Concat(missingObjectCodes, []string{"replaced-in-upgrade"}),
	}, {
		Name: "hook-dependency", Role: MissingDependency, JudgesRenders: true,
		Codes: missingObjectCodes,
	}, {
		Name: "rbac-denied", Role: DeniedRequest,
		Codes: []string{"missing-rule", "wrong-binding", "lapsed-grant", "while-stopping", "fixed-namespace"},
	}, {
		Name: "hook-failed", Role: FailedHook,
		Codes: []string{
			"exited", "out-of-memory", "cannot-start", "deadline", "no-image", "pod-security", "refused", "unschedulable", "sidecar",
		},
	}, {
		Name: "hook-log", Role: LoggedError,
		Codes: []string{"errors"},
	}, {
		Name: "hook-not-awaited", Scope: OrdinaryLifecycle, Role: IgnoredHook,
		Codes: []string{"removed-at-once", "still-working", "weights-ignored"},
	}, {
		Name: "cronjob-failed", Scope: OrdinaryLifecycle,
		Codes: []string{"exited", "cannot-start"},
	}, {
		Name: "install-failed", Role: FailedInstall,
		Codes: []string{"hook", "refused", "not-ready", "error", "unreadable", "removed-api", "not-owned", "deadlock", "unserved-kind"},
	}, {
		Name: "uninstall-failed", Role: FailedUninstall,
		Codes: []string{"hook", "refused", "error", "removed-api"},
	}, {
		Name: "collateral", Role: HarmToOthers,
		Codes: []string{"deleted", "cascaded", "changed", "takes-user-data", "foreign-namespace", "fixed-name", "takes-volume"},
	}, {
		Name: "upgrade-damage", Scope: OwnProbes, Probes: []record.Probe{record.ProbeUpgrade},
		Codes: []string{"deleted", "recreated", "became-hook", "new-password", "reset", "hook-in-service", "hook-deletes"},
	}, {
		Name: "stuck-finalizer", Role: SurvivingObject, Probes: []record.Probe{record.ProbeWrongOrder},
		Codes: []string{"held", "waiting", "stranded"},
	}, {
		Name: "dead-webhook", Role: SurvivingObject,
		Codes: []string{"service-gone"},
	}, {
		Name: "application-finalizer", Scope: OrdinaryLifecycle,
		Codes: []string{"missing", "by-design"},
	}, {
		Name: "keep-policy", Role: SurvivingObject,
		Codes: []string{"by-design", "other-value", "crd", "missed"},
	}, {
		Name: "leftover-hook", Role: SurvivingObject,
		Codes: []string{"no-policy", "lasting", "after-failure", "ttl", "by-design", "test"},
		Alike: []string{"no-policy", "after-failure"},
	}, {
		Name: "leftover-pvc", Role: SurvivingObject,
		Codes: []string{"claim-template", "run-time", "after-install", "volume", "by-design", "declared"},
	}, {
		Name: "leftover", Role: SurvivingObject,
		Codes: []string{"run-time", "rendered", "after-install", "lock", "crd", "orphaned", "host-path"},
	}, {
		Name: "leftover-change", Probes: []record.Probe{record.ProbeSamples, record.ProbeOperatorRestart},
		Codes: []string{"unrestored"},
	}, {
		Name: "csi-driver", Scope: OrdinaryLifecycle, JudgesRenders: true,
		Codes: []string{"removed-first"},
	}, {
		Name: "hook-portability", Scope: OrdinaryLifecycle, JudgesRenders: true,
		Codes: []string{
			"tolerations", "node-selector", "pull-secrets", "resources", "quota", "network-policy", "security-context", "image-tag",
		},
	}, {
		Name: "hook-command", Scope: OrdinaryLifecycle, JudgesRenders: true,
		Codes: []string{"ignored-argument", "strict-delete", "name-taken", "no-shell"},
	}, {
		Name: "hook-needs-type", Scope: OwnProbes, Probes: []record.Probe{record.ProbeAbsentType},
		Codes: []string{"absent"},
	}, {
		Name: "long-name", Scope: OwnProbes, Probes: []record.Probe{record.ProbeLongName},
		Codes: []string{"cannot-uninstall", "no-cleanup", "cannot-install", "collides"},
	}, {
		Name: "reinstall", Scope: OwnProbes,
		Probes: []record.Probe{record.ProbeReinstall, record.ProbeQuickReinstall, record.ProbeInterruptedInstall},
		Codes:  []string{"blocked", "error", "new-password", "terminating", "deletes-kept-data", "job-fails"},
	}, {
		Name: "name-collision", Scope: OwnProbes, Probes: []record.Probe{record.ProbeNeighbour},
		Codes: []string{"same-namespace", "other-namespace", "fixed-name"},
	},
}

// missingObjectCodes are the reasons why an object that a hook needs may not exist while the hook runs.
var missingObjectCodes = []string{
	"not-created", "other-namespace", "not-a-hook", "other-event", "created-later", "deleted", "removed-on-timeout",
}

// SameFault reports whether two of the check's codes are equal, or are both among Alike.
func (c Check) SameFault(a, b string) bool {
	return a == b || slices.Contains(c.Alike, a) && slices.Contains(c.Alike, b)
}

// CheckNamed returns the row of the check with that name, or the zero row if there is none.
func CheckNamed(name string) Check {
	for _, check := range Checks {
		if check.Name == name {
			return check
		}
	}
	return Check{}
}
