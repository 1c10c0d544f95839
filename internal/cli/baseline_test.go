package cli

import (
	"path/filepath"
	"testing"

	"github.com/lifecycle/lifecycle/internal/judge"
	"github.com/lifecycle/lifecycle/internal/report"
	"github.com/lifecycle/lifecycle/internal/report/format"
	"github.com/lifecycle/lifecycle/internal/sys/testfiles"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// leaking is the outcome of the chart in dir, which leaves ConfigMaps.
func leaking(name, dir string, configMaps ...string) report.Scenario {
	s := report.Scenario{Result: judge.Result{Name: name, Dir: dir, Verdict: judge.Fail}}
	for _, configMap := range configMaps {
		ref := record.Ref{Kind: "ConfigMap", Name: configMap}
		s.Findings = append(s.Findings, judge.Finding{
			ID: judge.ID{Check: "leftover", Object: ref}, Check: "leftover", Code: "rendered", Severity: judge.Error, Object: ref,
		})
	}
	return s
}

func writeReport(t *testing.T, dir string, scenarios ...report.Scenario) {
	t.Helper()
	if err := format.WriteDir(dir, report.New(scenarios...)); err != nil {
		t.Fatal(err)
	}
}

func TestFailOnNew(t *testing.T) {
	enter(t, tree{})
	writeReport(t, "monday", leaking("shop", "shop", "old", "mended"))
	writeReport(t, "tuesday", leaking("shop", "shop", "old"))
	writeReport(t, "wednesday", leaking("shop", "shop", "old", "fresh"))

	contains(t, lifecycle(t, 1, "report tuesday --baseline monday").out, "0 new, 1 gone, 1 known")
	contains(t, lifecycle(t, 0, "report tuesday --baseline monday/report.json --fail-on-new --expand gone").out,
		"PASS (no new fault)", "ConfigMap/mended")
	// The baseline is read before the output takes its place.
	contains(t, lifecycle(t, 1, "report wednesday --baseline tuesday --fail-on-new --output tuesday").out, "ConfigMap/fresh  (new)")
	lifecycle(t, 0, "report wednesday --baseline tuesday --fail-on-new")
}

func TestReportLeavesOutItsOutputAndBaselineHoweverTheyAreSpelt(t *testing.T) {
	dir := enter(t, tree{})
	writeReport(t, "artifacts/shard", leaking("shop", "shop", "current"))
	writeReport(t, "artifacts/merged", leaking("redis", "redis", "stale"))
	writeReport(t, "artifacts/earlier", leaking("mysql", "mysql", "stale"))
	t.Setenv("LIFECYCLE_OUTPUT", filepath.Join(dir, "artifacts", "merged"))
	t.Setenv("LIFECYCLE_BASELINE", filepath.Join(dir, "artifacts", "earlier"))

	lifecycle(t, 1, "report artifacts")
	merged, err := report.Load("artifacts/merged")
	if err != nil {
		t.Fatal(err)
	}
	var names []string
	for _, s := range merged.Scenarios {
		names = append(names, s.Name)
	}
	equal(t, names, []string{"shop"})
}

func TestAcceptTakesAReport(t *testing.T) {
	enter(t, tree{
		"apps/redis/Chart.yaml": chart("redis"), "apps/shop/Chart.yaml": chart("shop"), "system/redis/Chart.yaml": chart("redis"),
	})
	contacted := testfiles.RefusingCluster(t)
	writeReport(t, "all", leaking("apps/redis", "apps/redis", "mine"), leaking("system/redis", "system/redis", "theirs"))
	writeReport(t, "one", leaking("redis", "system/redis", "theirs"))

	const entry = "\nallow:\n  - {check: leftover, code: rendered, object: ConfigMap/mine, reason: Known fault; not fixed yet.}\n"
	contains(t, lifecycle(t, 0, "init apps/redis --accept all").out, "new entries: 1")
	written := testfiles.Read(t, "apps/redis/.lifecycle.yaml")
	contains(t, written, entry)
	contains(t, lifecycle(t, 0, "init apps/redis --accept all/report.json").out, "nothing new")
	contains(t, lifecycle(t, 2, "init apps/redis --accept one").err, "one has none of the scenarios of apps/redis")
	equal(t, testfiles.Read(t, "apps/redis/.lifecycle.yaml"), written)
	contains(t, lifecycle(t, 3, "init apps --accept all").err, "all lacks shop")

	unsure := leaking("redis", "system/redis", "theirs")
	unsure.Gaps = []record.Gap{{Message: "A delete hook was simulated.", Blocking: true}}
	writeReport(t, "unsure", unsure)
	contains(t, lifecycle(t, 3, "init system --accept unsure").err, "will not pass yet", "A delete hook was simulated.")
	equal(t, contacted(), false)
}
