package describe

import (
	"cmp"

	"github.com/lifecycle/lifecycle/internal/text/prose"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// WaitingHook names a hook that did not render: as an object if its name is known, and otherwise by its template.
func WaitingHook(hook record.WaitingHook) string {
	if hook.Name != "" {
		return hook.String()
	}
	return "The hook in " + hook.Source.File
}

// Awaited says what a hook that did not render waits for, such as "--set cleanup.enabled=true".
func Awaited(hook record.WaitingHook) string {
	return cmp.Or(hook.Settings.String(), prose.Clause(hook.Condition), "other values")
}
