package report

import (
	"fmt"

	"github.com/lifecycle/lifecycle/internal/judge"
	"github.com/lifecycle/lifecycle/internal/text/prose"
)

// DemandHooks fails the scenario unless at least a percentage of its hooks really ran. A scenario without hooks meets any demand.
func (s *Scenario) DemandHooks(percent int) {
	if percent == 0 || s.Recording == nil || s.Verdict == judge.Skipped {
		return
	}
	if s.Coverage == nil {
		if s.Recording.Release.Chart != "" && s.Verdict == judge.Pass {
			s.Verdict = judge.Inconclusive
			s.Reasons = append(s.Reasons, "The recording is too old to say how many hooks the chart has. Run the chart again.")
		}
		return
	}
	hooks := s.Coverage.Hooks
	// An inconclusive run may have missed its hooks through no fault of the chart's.
	if hooks.Ran*100 >= percent*hooks.Total || s.Verdict == judge.Inconclusive {
		return
	}
	s.Verdict = judge.Fail
	s.Reproduced = false
	s.Reasons = append(s.Reasons, fmt.Sprintf("%d of %s ran, and --min-hook-coverage asks for %d%%.",
		hooks.Ran, prose.Count(hooks.Total, "hook"), percent))
}
