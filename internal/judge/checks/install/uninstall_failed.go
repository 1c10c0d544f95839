package install

import (
	"github.com/lifecycle/lifecycle/internal/judge/analysis"
	"github.com/lifecycle/lifecycle/internal/judge/checks"
	"github.com/lifecycle/lifecycle/internal/judge/finding"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/pkg/record"
)

var _ = checks.Define(checks.Definition{
	Name:    "uninstall-failed",
	Summary: "The uninstall failed or timed out.",
	Doc: `
The installer returned an error while it removed the release, most often because a delete hook failed. After a failed
pre-delete hook nothing is removed; this finding then stands for those objects, which are not reported one by one.

Not a fault: a failure of the cluster or the network, which makes the run inconclusive, and "release not found" after an
install that never began.

To fix it, correct the cause, which often has a finding of its own just above. A hook needs the "before-hook-creation"
delete policy to be run a second time.`,
	Run: func(rel *index.Release) []*finding.Draft { return analysis.FailedPhases(rel, record.PhaseUninstall) },
})
