package probe

import (
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/plan"
	"github.com/lifecycle/lifecycle/internal/run/release"
	"github.com/lifecycle/lifecycle/internal/run/script"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// retry interrupts the uninstall once its pre-delete hooks have started, and then uninstalls again.
var retry = Probe{Name: record.ProbeRetry, Scripts: retryScripts}

func retryScripts(p *plan.Plan, ordinary *index.Release) []script.Script {
	hooks := hooksAt(ordinary, "pre-delete")
	if len(hooks) == 0 {
		return nil
	}
	s := script.Base(p)
	interrupted := script.Uninstall(release.Main, release.InterruptAfterHooks(len(hooks)))
	s.Uninstall = script.InOrder(interrupted, s.Uninstall)
	return []script.Script{s}
}
