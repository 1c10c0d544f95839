package run

import "github.com/lifecycle/lifecycle/pkg/record"

func init() { probes[record.ProbeUpgrade] = probe{scripts: upgradeScripts} }

func upgradeScripts(plan *Plan, _ *record.Recording) []script {
	s := ordinaryScript(plan)
	s.open = openUnderTest(plan.older, plan.main.Release.Release)
	s.install = inOrder(s.install, ifDeployed(underTest, upgradeRelease(underTest, plan.main)))
	return []script{s}
}
