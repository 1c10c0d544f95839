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
The installer returned an error, or the release never became ready. The finding gives the cause that was observed rather
than "timed out": the hook that failed, the object that was refused, or the pod that crashes or cannot start. The uninstall
still runs, and is judged.

Not a fault: a failure of the cluster or the network, such as an overloaded API server, a registry that cannot be reached,
or too few nodes for the chart's requests and spreading rules. That makes the run inconclusive.

To fix it, correct the cause, which often has a finding of its own just above. If the chart needs values, CRDs or another
chart, give them in the scenario's "values" and "requires".`,
	Run: func(rel *index.Release) []*finding.Draft {
		return analysis.FailedPhases(rel, record.PhaseInstall, record.PhaseUpgrade, record.PhaseRollback)
	},
})
