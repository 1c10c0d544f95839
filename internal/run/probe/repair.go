package probe

import (
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/plan"
	"github.com/lifecycle/lifecycle/internal/run/release"
	"github.com/lifecycle/lifecycle/internal/run/script"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// repair shows what an edit of "lifecycle fix" does to releases that are already installed. It does nothing in other runs.
var repair = Probe{Name: record.ProbeRepair, Scripts: repairScripts}

func repairScripts(p *plan.Plan, _ *index.Release) []script.Script {
	if p.Main.Unedited == nil {
		return nil
	}
	// The second upgrade is the first one between two edited revisions.
	upgradeAgain := script.IfDeployed(script.Upgrade(p.Main))
	scripts := []script.Script{script.WithUpgrade(p, p.Main.Unedited, p.Main, upgradeAgain)}
	if renamed := underAnotherName(p.Main); renamed != nil {
		usualName := script.SecondRelease{ID: "usual name", Phase: record.PhaseNeighbour, Name: p.Main.ReleaseName()}
		s := script.Base(p)
		s.Open = script.OpenUnderTest(release.Main, renamed)
		s.Install = script.InOrder(s.Install, script.IfDeployed(usualName.Install))
		s.AfterInstall = nil // "afterInstall" names the objects of the usual release
		scripts = append(scripts, s)
	}
	return scripts
}

// underAnotherName returns a chart's bundle with another release name, or nil if the chart accepts none of the names tried.
func underAnotherName(b *plan.Bundle) *plan.Bundle {
	if b.Chart == nil {
		return nil
	}
	// A chart may insist on how a release's name begins.
	for _, name := range []string{"other", script.SecondName(b.ReleaseName())} {
		if renamed, err := b.Renamed(name); err == nil {
			return renamed
		}
	}
	return nil
}
