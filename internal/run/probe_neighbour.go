package run

import "github.com/lifecycle/lifecycle/pkg/record"

func init() { probes[record.ProbeNeighbour] = probe{scripts: neighbourScripts} }

func neighbourScripts(plan *Plan, _ *record.Recording) []script {
	s, name := ordinaryScript(plan), plan.main.Release.Release
	s.install = inOrder(s.install, ifDeployed(underTest,
		installNeighbour("other name", record.PhaseNeighbour, secondName(name), false),
		installNeighbour("other namespace", record.PhaseNeighbour, name, true),
	))
	return []script{s}
}
