package report_test

import (
	"testing"

	"github.com/lifecycle/lifecycle/internal/judge"
	"github.com/lifecycle/lifecycle/internal/judge/coverage"
	"github.com/lifecycle/lifecycle/internal/report"
	"github.com/lifecycle/lifecycle/pkg/record"
)

func TestDemandHooks(t *testing.T) {
	twoOfThree := &judge.Coverage{Hooks: coverage.Counts{Total: 3, Rendered: 3, Ran: 2}}
	for name, test := range map[string]struct {
		coverage *judge.Coverage
		percent  int
		want     judge.Verdict
	}{
		"met":                {twoOfThree, 66, judge.Pass},
		"just missed":        {twoOfThree, 67, judge.Fail},
		"no hooks":           {&judge.Coverage{}, 100, judge.Pass},
		"an older recording": {nil, 1, judge.Inconclusive},
		"no demand":          {nil, 0, judge.Pass},
	} {
		recording := &record.Recording{Release: record.Release{Chart: "shop"}}
		s := report.Judged(judge.Result{Verdict: judge.Pass, Coverage: test.coverage}, recording)
		s.DemandHooks(test.percent)
		if s.Verdict != test.want || (len(s.Reasons) == 0) != (test.want == judge.Pass) {
			t.Errorf("%s: got %s, since %q", name, s.Verdict, s.Reasons)
		}
	}
}
