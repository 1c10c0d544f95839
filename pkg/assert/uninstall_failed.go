package assert

import (
	"slices"

	"github.com/lifecycle/lifecycle/pkg/record"
)

var uninstallFailedCheck = definition{
	name:    uninstallFailed,
	summary: "The uninstall failed or timed out.",
	doc: `The installer returned an error while it removed the release, most often because a delete hook failed. After a failed pre-delete hook nothing is removed; those objects are counted here and not reported one by one.

Not a fault: a failure of the cluster or the network, which makes the run inconclusive, and "release not found" after an install that never began.

To fix it, mend the cause, which often has a finding of its own just above. A hook needs the "before-hook-creation" delete policy to be run a second time.`,
	run: func(v *view) []*fault { return v.phaseFaults(record.PhaseUninstall) },
}

// uninstallBlocked reports whether the uninstall failed before it removed anything.
func (v *view) uninstallBlocked() bool {
	p := v.Phase(record.PhaseUninstall)
	return p == nil || failed(p) && !slices.ContainsFunc(v.objects, func(o *object) bool {
		return o.manifest != nil && o.manifest.Hook == nil && o.Deleted.By.User == record.UserInstaller && o.Deleted.At.After(p.Start)
	}) && !slices.ContainsFunc(v.hooks, func(h *hookRun) bool { return h.event == "post-delete" })
}
