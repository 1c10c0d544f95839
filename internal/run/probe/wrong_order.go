package probe

import (
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/plan"
	"github.com/lifecycle/lifecycle/internal/run/script"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// wrongOrder uninstalls the releases of a stack in the order of their install.
var wrongOrder = Probe{Name: record.ProbeWrongOrder, Scripts: wrongOrderScripts}

func wrongOrderScripts(p *plan.Plan, _ *index.Release) []script.Script {
	if !p.IsStack() {
		return nil
	}
	s := script.Base(p)
	s.UninstallInInstallOrder = true
	return []script.Script{s}
}
