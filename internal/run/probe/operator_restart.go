package probe

import (
	"fmt"

	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/plan"
	"github.com/lifecycle/lifecycle/internal/run/samples"
	"github.com/lifecycle/lifecycle/internal/run/script"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// operatorRestart kills the operator's pod between two of the writes with which it removes a custom resource. It has a lifecycle
// for each such point.
var operatorRestart = Probe{Name: record.ProbeOperatorRestart, Scripts: operatorRestartScripts, Gaps: untriedRestarts}

// maxRestarts bounds the probe's lifecycles.
const maxRestarts = 8

func operatorRestartScripts(p *plan.Plan, ordinary *index.Release) []script.Script {
	all := allRestarts(p, ordinary)
	if len(all) <= maxRestarts {
		return all
	}
	var spread []script.Script
	for i := range maxRestarts {
		spread = append(spread, all[i*(len(all)-1)/(maxRestarts-1)])
	}
	return spread
}

// allRestarts returns a script for each point in the teardown of the scenario's own custom resources, and in that of the samples.
func allRestarts(p *plan.Plan, ordinary *index.Release) []script.Script {
	var scripts []script.Script
	for _, cut := range samples.Cuts(ordinary) {
		s := script.Base(p)
		s.AfterInstall = script.IfDeployed(samples.InterruptUserObjects(cut))
		scripts = append(scripts, s)
	}
	sampled := lifecycleWithSamples(ordinary)
	if sampled == nil {
		return scripts
	}
	kinds, _ := samples.Choose(p, ordinary)
	for _, cut := range samples.Cuts(sampled) {
		s := script.Base(p)
		s.AfterInstall = script.InOrder(s.AfterInstall, script.IfDeployed(samples.InterruptSamples(kinds, cut)))
		scripts = append(scripts, s)
	}
	return scripts
}

func untriedRestarts(p *plan.Plan, ordinary *index.Release) []record.Gap {
	points := len(allRestarts(p, ordinary))
	if points <= maxRestarts {
		return nil
	}
	message := fmt.Sprintf(`The operator was restarted at %d of the %d points in its teardown. `+
		`To try the others, leave some kinds out under the scenario's "samples".`, maxRestarts, points)
	return []record.Gap{{Kind: record.GapNotProvoked, Message: message}}
}
