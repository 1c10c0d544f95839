package report

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"github.com/lifecycle/lifecycle/internal/judge"
	"github.com/lifecycle/lifecycle/pkg/record"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func result(name string, verdict judge.Verdict, findings ...judge.Finding) judge.Result {
	return judge.Result{
		Name: name, Verdict: verdict, Cluster: "kind", Kubernetes: "1.34.3", Helm: "3.22.1", Dir: "charts/" + name, Findings: findings,
	}
}

// The sample was written by the first release. Never regenerate or edit it.
func TestVersion1StaysReadable(t *testing.T) {
	r, err := Load("testdata/report-v1.json")
	must(t, err)
	equal(t, judge.Fail, r.Verdict())
	var verdicts []judge.Verdict
	for _, s := range r.Scenarios {
		verdicts = append(verdicts, s.Verdict)
	}
	equal(t, []judge.Verdict{"fail", "pass", "pass", "fail", "skipped", "inconclusive", "fail"}, verdicts)
	equal(t, true, r.Scenarios[1].Reproduced)
	equal(t, true, r.Scenarios[6].Error != "")
	want := judge.Finding{
		Check:    "rbac-denied",
		Severity: judge.Error,
		Object:   record.Ref{Kind: "Job", Namespace: "tenant-a", Name: "shop-cleanup"},
		About:    "a post-delete hook",
		Message:  "It may not watch persistentvolumeclaims, so it cannot wait for them. It still exited 0.",
		Evidence: []string{"+4.0s  403 watch persistentvolumeclaims/data-shop-0 as shop-cleanup  (3 times)"},
		Fix:      "Add watch to Role/shop-cleanup.\n- verbs: [get, list, delete]\n+ verbs: [get, list, delete, watch]",
		Advice:   "Add watch to Role/shop-cleanup.",
		Source:   record.Source{File: "templates/cleanup.yaml", Line: 21},
		Where:    judge.Where{UID: "Job/shop-cleanup", Seconds: 4},
	}
	want.ID = judge.ID{Check: want.Check, Object: want.Object}
	want.Diffs = []judge.Diff{{File: want.Source.File, Lines: strings.Split(want.Fix, "\n")[1:]}}
	equal(t, want, r.Scenarios[0].Findings[0])
	equal(t, want.ID, r.Scenarios[0].Findings[1].Cause)
	equal(t, "Backups outlive the release.", r.Scenarios[2].Findings[0].Allowed)
	equal(t, Repeats{Runs: 3, Passed: 2, Seen: []int{1}}, r.Scenarios[3].Repeats)
	equal(t, []record.Rule{{Check: "leftover", Object: "Lease/*"}}, r.UnusedAllow)
}

func TestAReportWithAByteOrderMark(t *testing.T) {
	const text = `{"version": 1, "scenarios": [{"name": "café", "verdict": "pass"}]}`
	for _, form := range []encoding.Encoding{unicode.UTF8BOM, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)} {
		saved, err := form.NewEncoder().String(text)
		must(t, err)
		r, err := readJSON(strings.NewReader(saved))
		must(t, err)
		equal(t, "café", r.Scenarios[0].Name)
	}
}

func TestBadReports(t *testing.T) {
	for input, want := range map[string]string{
		`{"version": 2, "scenarios": {"new": "shape"}}`: "version 2, and this lifecycle reads up to version 1",
		`{"version": 1, "scenario": "a recording"}`:     `lacks "version" or "scenarios"`,
		`{"version": 1, "scenarios": [`:                 "not a JSON report",
		``:                                              "not a JSON report",
		`{"version": 1, "scenarios": [{"name": "a"}]}`:  `scenario "a" has the verdict ""`,
		`{"version": 1, "scenarios": [{"name": 1}]}`:    "damaged",
	} {
		_, err := readJSON(strings.NewReader(input))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: want an error with %q, got %v", input, want, err)
		}
	}
}

func TestVerdict(t *testing.T) {
	of := func(verdicts ...judge.Verdict) *Report {
		var scenarios []Scenario
		for _, v := range verdicts {
			scenarios = append(scenarios, Judged(result("s", v), nil))
		}
		return New(scenarios...)
	}
	interrupted := of(judge.Pass)
	interrupted.Interrupted = true
	shard := of(judge.Pass)
	shard.Shards = []string{"2/3"}
	for name, c := range map[string]struct {
		report *Report
		want   judge.Verdict
	}{
		"nothing to do":     {of(), judge.Pass},
		"some skipped":      {of(judge.Pass, judge.Skipped), judge.Pass},
		"all skipped":       {of(judge.Skipped), judge.Inconclusive},
		"one inconclusive":  {of(judge.Pass, judge.Inconclusive), judge.Inconclusive},
		"failure wins":      {of(judge.Inconclusive, judge.Fail), judge.Fail},
		"interrupted":       {interrupted, judge.Inconclusive},
		"a shard by itself": {shard, judge.Pass},
	} {
		t.Run(name, func(t *testing.T) { equal(t, c.want, c.report.Verdict()) })
	}
}

func TestGrid(t *testing.T) {
	on := func(name, kubernetes, helm string, verdict judge.Verdict) Scenario {
		r := result(name, verdict)
		r.Kubernetes, r.Helm = kubernetes, helm
		return Judged(r, nil)
	}
	oneRun := New(on("chart", "1.34.3", "3.22.1", judge.Pass), on("manifests", "1.34.3", "", judge.Pass), NotRun("x", "y", ""))
	if g := oneRun.Grid(); g != nil {
		t.Errorf("one run has the columns %v", g.Columns)
	}
	g := New(
		on("chart", "1.34.3", "4.2.0", judge.Fail), on("chart", "1.34.3", "4.2.0", judge.Pass),
		on("chart", "1.9.0", "4.2.0", judge.Pass), on("manifests", "1.34.3", "", judge.Pass),
	).Grid()
	equal(t, "1.9.0", g.Columns[0].Kubernetes)
	equal(t, []int{2, 0}, g.Rows[0].Cells) // the failure is not hidden by the pass beside it
	equal(t, []int{-1, 3}, g.Rows[1].Cells)
}

func TestTheFirstReleasesReportAloneHasPortableIdentities(t *testing.T) {
	name := filepath.Join(t.TempDir(), "report.json")
	must(t, os.WriteFile(name, []byte(`{"version": 1, "scenarios": [{"name": "shop", "verdict": "fail",
		"recording": "recordings/shop.json", "unchecked": ["Job/a, a hook, was simulated."],
		"findings": [{"check": "leftover", "severity": "error",
		"object": {"kind": "ClusterRole", "name": "shop-lifecycle-5tzff9-reader"}}]}]}`), 0o666))
	r, err := LoadFindings(name)
	must(t, err)
	equal(t, "shop-*-reader", r.Scenarios[0].Findings[0].ID.Object.Name)
	equal(t, record.Ref{Kind: "Job", Name: "a"}, r.Scenarios[0].Gaps[0].Object)
}
