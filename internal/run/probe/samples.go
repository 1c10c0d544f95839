package probe

import (
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/plan"
	"github.com/lifecycle/lifecycle/internal/run/samples"
	"github.com/lifecycle/lifecycle/internal/run/script"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// withSamples gives the release's operator a custom resource of each kind that it watches. Each is deleted while the operator
// runs, and is there again at the uninstall.
var withSamples = Probe{Name: record.ProbeSamples, Scripts: samplesScripts, Gaps: kindsWithoutSample}

func samplesScripts(p *plan.Plan, ordinary *index.Release) []script.Script {
	kinds, _ := samples.Choose(p, ordinary)
	if len(kinds) == 0 {
		return nil
	}
	s := script.Base(p)
	s.AfterInstall = script.InOrder(s.AfterInstall, script.IfDeployed(samples.DeleteThenLeave(kinds)))
	return []script.Script{s}
}

func kindsWithoutSample(p *plan.Plan, ordinary *index.Release) []record.Gap {
	_, gaps := samples.Choose(p, ordinary)
	return gaps
}

// lifecycleWithSamples returns that probe's lifecycle, or nil if it had none.
func lifecycleWithSamples(ordinary *index.Release) *index.Release {
	for _, r := range ordinary.Probes {
		if r.Probe == record.ProbeSamples {
			return Index(r)
		}
	}
	return nil
}
