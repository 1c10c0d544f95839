package run

import (
	"github.com/lifecycle/lifecycle/pkg/record"
)

func init() { probes[record.ProbeInterruptedInstall] = probe{scripts: interruptedInstallScripts} }

// interruptedInstallScripts returns a lifecycle for the first hook of each event of the install.
func interruptedInstallScripts(plan *Plan, ordinary *record.Recording) (all []script) {
	earlier := 0
	for _, event := range []string{"pre-install", "post-install"} {
		if hooks := hooksOf(ordinary, event); len(hooks) > 0 {
			s := ordinaryScript(plan)
			s.install, s.afterInstall = installRelease(underTest, cutOffAfter(earlier+1)), nil
			s.settle = inOrder(s.settle, installNeighbour("again", record.PhaseReinstall, plan.main.Release.Release, false))
			all, earlier = append(all, s), earlier+len(hooks)
		}
	}
	return all
}
