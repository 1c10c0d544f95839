package probe

import (
	"context"

	"github.com/lifecycle/lifecycle/internal/run/script"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// reinstall installs again among the leftovers: first under the same name, and then under another.
var reinstall = Probe{Name: record.ProbeReinstall, Continuation: reinstallTwice}

func reinstallTwice(ctx context.Context, l script.Lifecycle) error {
	if err := script.Reinstall(ctx, l); err != nil {
		return err
	}
	first := l.Releases().Get(script.Reinstalled)
	if first == nil || !first.Traits.RendersTemplates {
		return nil
	}
	if failure := first.Uninstall(ctx, &record.Phase{}); failure != nil {
		l.Session().Log.Unchecked(record.GapNotProvoked,
			"the reinstall probe tried no other name, since the second uninstall failed: %v", failure)
		return nil
	}
	if err := l.Session().Settle(ctx); err != nil {
		return err
	}
	return script.SecondRelease{ID: "other name", Phase: record.PhaseReinstall, Name: script.SecondName(first.Name)}.Install(ctx, l)
}
