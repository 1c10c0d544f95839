package judge

import (
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/pkg/record"
)

const uninstallFailed = "uninstall-failed"

var _ = define(definition{
	name:    uninstallFailed,
	summary: "The uninstall failed or timed out.",
	doc: `The installer returned an error while it removed the release, most often because a delete hook failed. After a failed pre-delete hook nothing is removed; those objects are counted here and not reported one by one.

Not a fault: a failure of the cluster or the network, which makes the run inconclusive, and "release not found" after an install that never began.

To fix it, correct the cause, which often has a finding of its own just above. A hook needs the "before-hook-creation" delete policy to be run a second time.`,
	run: func(rel *index.Release) []*fault { return phaseFaults(rel, record.PhaseUninstall) },
})
