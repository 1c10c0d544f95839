package run

import (
	"github.com/lifecycle/lifecycle/pkg/record"
)

func init() { probes[record.ProbeRepair] = probe{scripts: repairScripts} }

// repairScripts returns the lifecycles that show what an edit of "lifecycle fix" does to releases that are already installed.
func repairScripts(plan *Plan, _ *record.Recording) []script {
	if plan.main.unedited == nil {
		return nil
	}
	// The second upgrade is the first one between two edited revisions.
	upgradeAgain := ifDeployed(underTest, upgradeRelease(underTest, plan.main))
	scripts := []script{upgradeScript(plan, plan.main.unedited, plan.main, upgradeAgain)}
	if renamed := underAnotherName(plan.main); renamed != nil {
		s := ordinaryScript(plan)
		s.open = openUnderTest(renamed, renamed.Release.Release)
		s.install = inOrder(s.install, ifDeployed(underTest,
			installNeighbour("usual name", record.PhaseNeighbour, plan.main.Release.Release, false)))
		s.afterInstall = nil // afterInstall names the usual release's objects
		scripts = append(scripts, s)
	}
	return scripts
}

// underAnotherName returns a chart's bundle with another release name, or nil if the chart takes none.
func underAnotherName(b *bundle) *bundle {
	if b.Chart == nil {
		return nil
	}
	// A chart may insist on how a release's name begins.
	for _, name := range []string{"other", secondName(b.Release.Release)} {
		if candidate, err := b.with(func(b *bundle) { b.Release.Release = name }); err == nil {
			return candidate
		}
	}
	return nil
}
