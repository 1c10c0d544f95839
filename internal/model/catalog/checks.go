// Package catalog holds the tables of checks, probes and installers, so that
// planning, running and judging share them without importing one another.
package catalog

import "slices"

// Check is the row of a check, whose code and manual are in pkg/assert.
type Check struct {
	Name string
	// Codes tell its faults apart. Like names, they are never taken back.
	Codes []string
	Scope Scope
}

// Scope says which lifecycles a check judges, besides those of the probes that list it.
type Scope int

// The scopes.
const (
	Lifecycles Scope = iota // the ordinary one, and that of each probe that lists no checks
	Manifests               // the ordinary one, since every other would show the same
	Listed                  // no other
)

// Checks has causes before their usual consequences, which is the order of reports.
var Checks = []Check{
	{"hook-annotation", []string{"event", "delete-policy", "weight", "key"}, Manifests},
	{"namespace-missing", []string{"unset", "splits-release"}, Manifests},
	{"namespace-wrong", []string{"fixed", "system", "from-values", "reference", "script"}, Manifests},
	{"hook-serviceaccount", slices.Concat(absences, []string{"replaced-in-upgrade"}), Lifecycles},
	{"hook-dependency", absences, Lifecycles},
	{"rbac-denied", []string{"missing-rule", "wrong-binding", "lapsed-grant", "while-stopping", "fixed-namespace"}, Lifecycles},
	{"hook-failed", []string{"exited", "out-of-memory", "cannot-start", "deadline", "no-image", "pod-security", "refused", "unschedulable", "sidecar"}, Lifecycles},
	{"hook-log", []string{"errors"}, Lifecycles},
	{"hook-not-awaited", []string{"removed-at-once", "still-working", "weights-ignored"}, Manifests},
	{"cronjob-failed", []string{"exited", "cannot-start"}, Manifests},
	{"install-failed", []string{"hook", "refused", "not-ready", "error", "unreadable"}, Lifecycles},
	{"uninstall-failed", []string{"hook", "refused", "error"}, Lifecycles},
	{"collateral", []string{"deleted", "cascaded", "changed", "takes-user-data", "foreign-namespace"}, Lifecycles},
	{"upgrade-damage", []string{"deleted", "recreated", "became-hook", "new-password", "reset", "hook-in-service"}, Listed},
	{"stuck-finalizer", []string{"held", "waiting"}, Lifecycles},
	{"dead-webhook", []string{"service-gone"}, Lifecycles},
	{"keep-policy", []string{"by-design", "other-value", "crd"}, Lifecycles},
	{"leftover-hook", []string{"no-policy", "lasting", "after-failure", "ttl", "by-design"}, Lifecycles},
	{"leftover-pvc", []string{"claim-template", "run-time", "after-install", "volume", "by-design"}, Lifecycles},
	{"leftover", []string{"run-time", "rendered", "after-install", "lock", "crd", "orphaned"}, Lifecycles},
	{"leftover-change", []string{"unrestored"}, Lifecycles},
	{"hook-portability", []string{"tolerations", "node-selector", "pull-secrets", "resources", "quota", "network-policy"}, Manifests},
	{"hook-needs-type", []string{"absent"}, Listed},
	{"long-name", []string{"cannot-uninstall", "no-cleanup", "cannot-install", "collides"}, Listed},
	{"reinstall", []string{"blocked", "error", "new-password", "terminating"}, Listed},
	{"name-collision", []string{"same-namespace", "other-namespace", "fixed-name"}, Listed},
}

// absences are the ways in which an object is not there for a hook.
var absences = []string{"not-created", "other-namespace", "not-a-hook", "other-event", "created-later", "deleted", "removed-on-timeout"}

// CheckNamed returns a check's row, or the zero row.
func CheckNamed(name string) Check {
	if i := slices.IndexFunc(Checks, func(c Check) bool { return c.Name == name }); i >= 0 {
		return Checks[i]
	}
	return Check{}
}
