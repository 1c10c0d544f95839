package probe

import (
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/plan"
	"github.com/lifecycle/lifecycle/internal/run/script"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// neighbour uninstalls the release while two more of the same chart stay: one under another name, and one in another namespace.
var neighbour = Probe{Name: record.ProbeNeighbour, Scripts: neighbourScripts}

func neighbourScripts(p *plan.Plan, _ *index.Release) []script.Script {
	name := p.Main.ReleaseName()
	otherName := script.SecondRelease{ID: "other name", Phase: record.PhaseNeighbour, Name: script.SecondName(name)}
	otherNamespace := script.SecondRelease{ID: "other namespace", Phase: record.PhaseNeighbour, Name: name, InSpareNamespace: true}
	s := script.Base(p)
	s.Install = script.InOrder(s.Install, script.IfDeployed(otherName.Install, otherNamespace.Install))
	return []script.Script{s}
}
