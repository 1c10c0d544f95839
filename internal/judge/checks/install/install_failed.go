package install

import (
	"github.com/lifecycle/lifecycle/internal/judge/analysis"
	"github.com/lifecycle/lifecycle/internal/judge/checks"
	"github.com/lifecycle/lifecycle/internal/judge/finding"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/pkg/record"
)

var _ = checks.Define(checks.Definition{
	Name:    "install-failed",
	Summary: "The install, the upgrade or the rollback failed or timed out.",
	Doc: `
The installer returned an error, or the release never became ready. The finding gives the cause that was observed: a hook
that failed, an object that was refused, an API version that is gone, a pod that crashes or cannot start, or pods that wait
for a post-install hook. The uninstall still runs, and is judged.

Not a fault: a failure of the cluster or the network, too few nodes, and a Secret, ConfigMap or ServiceAccount that the
values name and leave to the user. Those make the run inconclusive, and it says what to add to .lifecycle.yaml.`,
	Run: func(rel *index.Release) []*finding.Draft {
		return analysis.FailedPhases(rel, record.PhaseInstall, record.PhaseUpgrade, record.PhaseRollback)
	},
})
