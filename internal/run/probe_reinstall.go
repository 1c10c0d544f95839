package run

import (
	"context"

	"github.com/lifecycle/lifecycle/pkg/record"
)

func init() { probes[record.ProbeReinstall] = probe{sequel: reinstall} }

// reinstall installs again among the leftovers: under the same name, and then under another.
func reinstall(ctx context.Context, l *lifecycle) error {
	const sameName releaseID = "same name"
	name := l.plan.main.Release.Release
	if err := installNeighbour(sameName, record.PhaseReinstall, name, false)(ctx, l); err != nil {
		return err
	}
	again := l.releases.get(sameName)
	if again == nil || !again.traits.RendersTemplates {
		return nil
	}
	if failure := again.remove(ctx, &record.Phase{}); failure != nil {
		l.log.unchecked(record.GapNotProvoked, "the reinstall probe tried no other name, since the second uninstall failed: %v", failure)
		return nil
	}
	if err := l.session.settle(ctx); err != nil {
		return err
	}
	return installNeighbour("other name", record.PhaseReinstall, secondName(name), false)(ctx, l)
}
