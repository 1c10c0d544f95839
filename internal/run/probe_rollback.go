package run

import (
	"context"
	"slices"

	"github.com/lifecycle/lifecycle/internal/plan/manifest"
	"github.com/lifecycle/lifecycle/internal/run/install"
	"github.com/lifecycle/lifecycle/pkg/record"
)

func init() { probes[record.ProbeRollback] = probe{scripts: rollbackScripts} }

// Helm runs the hooks of the revision that it goes back to, so the chart's own need a rollback to itself.
func rollbackScripts(plan *Plan, ordinary *record.Recording) (all []script) {
	if slices.ContainsFunc(ordinary.Release.Manifests, func(m record.Manifest) bool { return m.Hook.On("pre-rollback", "post-rollback") }) {
		all = append(all, upgradeScript(plan, plan.main, plan.main.next(), rollBack))
	}
	if plan.scenario.UpgradeFrom != nil {
		all = append(all, upgradeScript(plan, plan.older, plan.main, rollBack))
	}
	return all
}

// rollBack follows an upgrade that failed too, since that is when people do it.
func rollBack(ctx context.Context, l *lifecycle) error {
	r := l.releases.get(underTest)
	r.deployPhase(ctx, record.Phase{Name: record.PhaseRollback}, func(ctx context.Context, t install.Target) (*manifest.Set, error) {
		return nil, r.installer.(install.Historian).Rollback(ctx, t)
	}, nil)
	l.helmReleases.await(ctx)
	return nil
}
