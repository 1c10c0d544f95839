//go:build steady

package steady

import (
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/lifecycle/lifecycle/internal/judge"
)

var (
	program = flag.String("program", "../../bin/lifecycle", "the lifecycle to run")
	cluster = flag.String("cluster", "embedded", "the cluster to run on")
	from    = flag.String("from", "*", "a pattern for the scenarios among which the quickest are chosen")
	runs    = flag.Int("runs", 200, "how often each of them is run")
)

const quickest = 10

// TestVerdictsDoNotVary runs the bundled scenarios once to find the quickest. It then runs those again and
// again, each time on a new cluster, while a loop spins for each core. The report of a run that differs is kept.
func TestVerdictsDoNotVary(t *testing.T) {
	first, _ := run(t, t.TempDir(), "--scenario="+*from)
	first = slices.DeleteFunc(first, func(r judge.Result) bool { return r.Verdict == judge.Skipped })
	slices.SortStableFunc(first, func(a, b judge.Result) int { return cmp.Compare(a.Seconds, b.Seconds) })
	var chosen []string
	want := map[string]string{}
	for _, r := range first[:min(quickest, len(first))] {
		chosen = append(chosen, "--scenario="+r.Name)
		want[r.Name] = outcome(r)
		t.Logf("%s takes %.1f s: %s", r.Name, r.Seconds, outcome(r))
	}

	for range runtime.NumCPU() {
		go func() {
			for ctx := t.Context(); ctx.Err() == nil; {
				continue
			}
		}()
	}
	differing := 0
	for n := 1; n <= *runs; n++ {
		output, err := os.MkdirTemp("", "steady-")
		if err != nil {
			t.Fatal(err)
		}
		results, log := run(t, output, chosen...)
		if len(results) != len(want) {
			t.Fatalf("run %d has %d results, want %d:\n%s", n, len(results), len(want), log)
		}
		results = slices.DeleteFunc(results, func(r judge.Result) bool { return outcome(r) == want[r.Name] })
		for _, r := range results {
			t.Errorf("run %d, kept in %s: %s gave %s, want %s. %s",
				n, output, r.Name, outcome(r), want[r.Name], strings.Join(r.Reasons, " "))
		}
		differing += len(results)
		if len(results) == 0 {
			_ = os.RemoveAll(output)
		}
		if n%10 == 0 || n == *runs {
			t.Logf("%d runs of %d scenarios on %d busy cores: %d differ", n, len(want), runtime.NumCPU(), differing)
		}
	}
}

// outcome is the verdict and the findings, without the names that a run makes up.
func outcome(r judge.Result) string {
	var found []string
	for _, f := range r.Findings {
		found = append(found, fmt.Sprint(f.Severity, " ", f.Check, " ", f.Code, " ", f.ID.Object))
	}
	slices.Sort(found)
	return fmt.Sprintf("%s %q", r.Verdict, found)
}

func run(t *testing.T, output string, flags ...string) (results []judge.Result, log string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), *program, append([]string{
		"run", filepath.Join("..", "..", "scenarios"), "--cluster=" + *cluster,
		"--pull=never", "--parallel=4", "--format=json", "--output=" + output,
	}, flags...)...)
	var stderr strings.Builder
	cmd.Stderr = &stderr
	stdout, runErr := cmd.Output() // the verdicts say more than the status
	var report struct{ Scenarios []judge.Result }
	if err := json.Unmarshal(stdout, &report); err != nil || len(report.Scenarios) == 0 {
		t.Fatalf("no results: %v, %v\n%s", runErr, err, &stderr)
	}
	return report.Scenarios, stderr.String()
}
