package probe

import (
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/plan"
	"github.com/lifecycle/lifecycle/internal/run/release"
	"github.com/lifecycle/lifecycle/internal/run/script"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// interruptedInstall interrupts the install during a hook, so that the release stays pending. It then uninstalls and
// installs again.
var interruptedInstall = Probe{Name: record.ProbeInterruptedInstall, Scripts: interruptedInstallScripts}

// interruptedInstallScripts returns one lifecycle for the first pre-install hook, and one for the first post-install hook.
func interruptedInstallScripts(p *plan.Plan, ordinary *index.Release) []script.Script {
	var scripts []script.Script
	earlierHooks := 0
	for _, event := range []string{"pre-install", "post-install"} {
		hooks := hooksAt(ordinary, event)
		if len(hooks) == 0 {
			continue
		}
		s := script.Base(p)
		s.Install = script.Install(release.Main, release.InterruptAfterHooks(earlierHooks+1))
		s.AfterInstall = nil
		s.Settle = script.InOrder(s.Settle, script.Reinstall)
		scripts = append(scripts, s)
		earlierHooks += len(hooks)
	}
	return scripts
}
