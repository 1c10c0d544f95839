package report

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/internal/judge"
	"github.com/lifecycle/lifecycle/internal/sys/ordered"
)

// Repeats says how a scenario fared over several runs.
type Repeats struct {
	Runs   int `json:"runs"`
	Passed int `json:"passed"`
	// Seen has, for each of the scenario's findings, the number of runs that showed it.
	Seen []int `json:"seen"`
}

// Repeated sums up the runs of one scenario, of which there must be at least
// one. The worst run gives the verdict and the recording, and the others add
// the findings that it lacks.
func Repeated(runs []Scenario) Scenario {
	if len(runs) == 1 {
		return runs[0]
	}
	runs = slices.Clone(runs)
	slices.SortStableFunc(runs, func(a, b Scenario) int {
		return cmp.Or(cmp.Compare(gravity(b.Verdict), gravity(a.Verdict)), cmp.Compare(len(b.Findings), len(a.Findings)))
	})
	sum := runs[0]
	sum.Findings, sum.Unchecked, sum.Gaps, sum.Reasons, sum.UsedAllow, sum.Seconds = nil, nil, nil, nil, nil, 0
	sum.Repeats = Repeats{Runs: len(runs), Seen: []int{}}
	place := map[string]int{}
	for n, run := range runs {
		alike := map[string]int{}
		for _, f := range run.Findings {
			key := run.identity(f)
			alike[key]++
			key = fmt.Sprint(key, " ", alike[key])
			i, known := place[key]
			if !known {
				if n > 0 {
					f.Where = judge.Where{} // it leads into a recording that is not kept
				}
				i = len(sum.Findings)
				place[key] = i
				sum.Findings = append(sum.Findings, f)
				sum.Repeats.Seen = append(sum.Repeats.Seen, 0)
			}
			sum.Repeats.Seen[i]++
		}
		if run.Verdict == judge.Pass {
			sum.Repeats.Passed++
		}
		sum.Seconds += run.Seconds
		sum.Caveat = cmp.Or(sum.Caveat, run.Caveat)
		sum.Unchecked = ordered.Add(sum.Unchecked, run.Unchecked...)
		sum.Gaps = ordered.Add(sum.Gaps, run.Gaps...)
		sum.Reasons = ordered.Add(sum.Reasons, run.Reasons...)
		sum.UsedAllow = ordered.Add(sum.UsedAllow, run.UsedAllow...)
	}
	sum.UnusedAllow = ordered.Without(sum.UnusedAllow, sum.UsedAllow)
	return sum
}

func gravity(v judge.Verdict) int {
	return slices.Index([]judge.Verdict{judge.Skipped, judge.Pass, judge.Inconclusive, judge.Fail}, v)
}

var generated = regexp.MustCompile(`-[bcdfghjklmnpqrstvwxz2456789]{5}$`)

// identity is a finding's ID as text. SARIF's fingerprints are made from it, so it stays as it is: it also
// takes out a namespace that the user chose, and a suffix that a program other than Kubernetes made up.
func (s *Scenario) identity(f judge.Finding) string {
	name := f.ID.Object.Name
	if s.Namespace != "" {
		name = strings.ReplaceAll(name, s.Namespace, "*")
	}
	return f.ID.Check + " " + f.ID.Object.Kind + "/" + generated.ReplaceAllString(name, "-*")
}

// seen returns "seen in k of N runs" for the i-th finding of a repeated scenario.
func (s *Scenario) seen(i int) string {
	if i >= len(s.Repeats.Seen) {
		return ""
	}
	return fmt.Sprintf("seen in %d of %d runs", s.Repeats.Seen[i], s.Repeats.Runs)
}
