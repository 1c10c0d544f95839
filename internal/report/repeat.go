package report

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/pkg/assert"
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
	sum.Findings, sum.Unchecked, sum.Reasons, sum.UsedAllow, sum.Seconds = nil, nil, nil, nil, 0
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
					f.Where = assert.Where{} // it leads into a recording that is not kept
				}
				i = len(sum.Findings)
				place[key] = i
				sum.Findings = append(sum.Findings, f)
				sum.Repeats.Seen = append(sum.Repeats.Seen, 0)
			}
			sum.Repeats.Seen[i]++
		}
		if run.Verdict == assert.Pass {
			sum.Repeats.Passed++
		}
		sum.Seconds += run.Seconds
		sum.Caveat = cmp.Or(sum.Caveat, run.Caveat)
		sum.Unchecked = union(sum.Unchecked, run.Unchecked)
		sum.Reasons = union(sum.Reasons, run.Reasons)
		sum.UsedAllow = union(sum.UsedAllow, run.UsedAllow)
	}
	sum.UnusedAllow = without(sum.UnusedAllow, sum.UsedAllow)
	return sum
}

func gravity(v assert.Verdict) int {
	return slices.Index([]assert.Verdict{assert.Skipped, assert.Pass, assert.Inconclusive, assert.Fail}, v)
}

// generated matches the end of a name that Kubernetes made up.
var generated = regexp.MustCompile(`-[bcdfghjklmnpqrstvwxz2456789]{5}$|-[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)

// identity is equal for one fault in two runs, although each run has its own
// random namespace, which charts also put into names.
func (s *Scenario) identity(f assert.Finding) string {
	name := f.Object.Name
	if s.Recording != nil && s.Recording.Release.Namespace != "" {
		name = strings.ReplaceAll(name, s.Recording.Release.Namespace, "*")
	}
	return f.Check + " " + f.Object.Kind + "/" + generated.ReplaceAllString(name, "-*")
}

// seen returns "seen in k of N runs" for the i-th finding of a repeated scenario.
func (s *Scenario) seen(i int) string {
	if i >= len(s.Repeats.Seen) {
		return ""
	}
	return fmt.Sprintf("seen in %d of %d runs", s.Repeats.Seen[i], s.Repeats.Runs)
}
