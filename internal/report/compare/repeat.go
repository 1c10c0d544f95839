package compare

import (
	"cmp"
	"slices"

	"github.com/lifecycle/lifecycle/internal/judge"
	"github.com/lifecycle/lifecycle/internal/report"
	"github.com/lifecycle/lifecycle/internal/sys/ordered"
)

// Repeated sums up the runs that --repeat made of one scenario. There must be at least one run. The worst run gives the
// verdict and the recording, and the other runs add the findings that it lacks.
func Repeated(runs []report.Scenario) report.Scenario {
	if len(runs) == 1 {
		return runs[0]
	}
	runs = slices.Clone(runs)
	slices.SortStableFunc(runs, worstFirst)

	worst := runs[0]
	sum := worst
	sum.Findings = slices.Clone(worst.Findings)
	sum.Unchecked = slices.Clone(worst.Unchecked)
	sum.Gaps = slices.Clone(worst.Gaps)
	sum.Reasons = slices.Clone(worst.Reasons)
	sum.UsedAllow = slices.Clone(worst.UsedAllow)
	sum.Repeats = report.Repeats{Runs: len(runs), Seen: slices.Repeat([]int{1}, len(worst.Findings))}
	for _, run := range runs[1:] {
		addRun(&sum, run)
	}
	for _, run := range runs {
		if run.Verdict == judge.Pass {
			sum.Repeats.Passed++
		}
	}
	sum.UnusedAllow = ordered.Without(sum.UnusedAllow, sum.UsedAllow)
	return sum
}

func worstFirst(a, b report.Scenario) int {
	return cmp.Or(
		cmp.Compare(report.VerdictRank(b.Verdict), report.VerdictRank(a.Verdict)),
		cmp.Compare(len(b.Findings), len(a.Findings)),
	)
}

// addRun adds to sum what one more run showed.
func addRun(sum *report.Scenario, run report.Scenario) {
	for i, partner := range pair(run.Findings, sum.Findings) {
		if partner != unpaired {
			sum.Repeats.Seen[partner]++
			continue
		}
		f := run.Findings[i]
		f.Where = judge.Where{} // It points into this run's recording, which is not kept.
		sum.Findings = append(sum.Findings, f)
		sum.Repeats.Seen = append(sum.Repeats.Seen, 1)
	}
	sum.Seconds += run.Seconds
	sum.Caveat = cmp.Or(sum.Caveat, run.Caveat)
	sum.Unchecked = ordered.Add(sum.Unchecked, run.Unchecked...)
	sum.Gaps = ordered.Add(sum.Gaps, run.Gaps...)
	sum.Reasons = ordered.Add(sum.Reasons, run.Reasons...)
	sum.UsedAllow = ordered.Add(sum.UsedAllow, run.UsedAllow...)
}
