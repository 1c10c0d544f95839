package assert

import "github.com/lifecycle/lifecycle/pkg/record"

// Checks returns every check, causes before their usual consequences.
func Checks() []*Check {
	var all []*Check
	for _, name := range []string{
		"namespace-missing", "namespace-wrong", "hook-serviceaccount", "hook-dependency", "rbac-denied",
		"hook-failed", "hook-log", "install-failed", "uninstall-failed", "collateral", "stuck-finalizer",
		"dead-webhook", "keep-policy", "leftover-hook", "leftover-pvc", "leftover", "reinstall", "name-collision",
	} {
		all = append(all, &Check{Name: name, Summary: "Not written yet.", Doc: "Not written yet.", Run: func(*record.Recording) []Finding { return nil }})
	}
	return all
}
