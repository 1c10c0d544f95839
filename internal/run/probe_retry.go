package run

import (
	"github.com/lifecycle/lifecycle/pkg/record"
)

func init() { probes[record.ProbeRetry] = probe{scripts: retryScripts} }

func retryScripts(plan *Plan, ordinary *record.Recording) []script {
	hooks := len(hooksOf(ordinary, "pre-delete"))
	if hooks == 0 {
		return nil
	}
	s := ordinaryScript(plan)
	s.uninstall = inOrder(uninstallRelease(underTest, cutOffAfter(hooks)), s.uninstall)
	return []script{s}
}
