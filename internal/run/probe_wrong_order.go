package run

import (
	"github.com/lifecycle/lifecycle/pkg/record"
)

func init() { probes[record.ProbeWrongOrder] = probe{scripts: wrongOrderScripts} }

func wrongOrderScripts(plan *Plan, _ *record.Recording) []script {
	if len(plan.stack) == 0 {
		return nil
	}
	s := ordinaryScript(plan)
	s.wrongOrder = true
	return []script{s}
}
