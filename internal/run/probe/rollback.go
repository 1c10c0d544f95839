package probe

import (
	"context"

	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/plan"
	"github.com/lifecycle/lifecycle/internal/run/release"
	"github.com/lifecycle/lifecycle/internal/run/script"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// rollback upgrades, rolls back, and then uninstalls.
var rollback = Probe{Name: record.ProbeRollback, Scripts: rollbackScripts}

func rollbackScripts(p *plan.Plan, ordinary *index.Release) []script.Script {
	var scripts []script.Script
	// Helm runs the hooks of the revision that it goes back to, so the chart's own hooks need a rollback to the chart itself.
	if rendersHookAt(ordinary, "pre-rollback", "post-rollback") {
		scripts = append(scripts, script.WithUpgrade(p, p.Main, p.Main.NextVersion(), rollBack))
	}
	if p.Scenario.UpgradeFrom != nil {
		scripts = append(scripts, script.WithUpgrade(p, p.Older, p.Main, rollBack))
	}
	return scripts
}

// rollBack rolls the main release back. It runs even after a failed upgrade, since that is when people roll back.
func rollBack(ctx context.Context, l script.Lifecycle) error {
	r := l.Releases().Get(release.Main)
	r.DeployInPhase(ctx, r.NewPhase(record.PhaseRollback), r.Rollback)
	l.AwaitHelmReleases(ctx)
	return nil
}
