package report

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lifecycle/lifecycle/internal/judge"
	"github.com/lifecycle/lifecycle/pkg/record"
)

func leak(name string) judge.Finding {
	f := finding(judge.Error, "leftover", "rendered", name)
	f.Source = record.Source{}
	return f
}

// night is a run of one scenario, which fails if it has an open error.
func night(findings ...judge.Finding) Scenario {
	s := judged(result("shop", judge.Pass, findings...), nil)
	for _, f := range findings {
		if s.counts(f) {
			s.Verdict = judge.Fail
		}
	}
	return s
}

func with[T any](value T, change func(*T)) T {
	change(&value)
	return value
}

// stored takes a report through its JSON.
func stored(t *testing.T, r *Report) *Report {
	t.Helper()
	read, err := readJSON(strings.NewReader(render(t, r, "json")))
	must(t, err)
	return read
}

func outcomeOf(r *Report) string {
	return fmt.Sprint(r.Verdict(), ": ", strings.TrimPrefix(r.changes(), "Since the baseline: "))
}

func TestCompare(t *testing.T) {
	const (
		known       = "pass: 0 new, 0 gone, 1 known."
		swapped     = "fail: 1 new, 1 gone, 0 known."
		unconfirmed = ": 0 new, 0 gone, 0 known, 1 unconfirmed."
	)
	a := leak("a")
	warning := with(a, func(f *judge.Finding) { f.Severity = judge.Warning })
	probed := with(a, func(f *judge.Finding) { f.Probe = record.ProbeUpgrade })
	in := func(namespace string) judge.Finding {
		return with(leak("key-"+namespace), func(f *judge.Finding) { f.Object.Namespace = namespace })
	}
	from := func(file string, line int, name string) judge.Finding {
		return with(leak(name), func(f *judge.Finding) { f.Source = record.Source{File: file, Line: line} })
	}
	gap := func(g record.Gap) func(*Scenario) { return func(s *Scenario) { s.Gaps = []record.Gap{g} } }
	blocked := gap(record.Gap{Message: "A delete hook was simulated.", Blocking: true})
	broken := finding(judge.Error, "install-failed", "error", "shop")

	for name, c := range map[string]struct {
		then, now Scenario
		want      string
	}{
		"same":              {night(a), night(a), known},
		"mended":            {night(a), night(), "pass: 0 new, 1 gone, 0 known."},
		"another object":    {night(leak("shop-alpha")), night(leak("shop-gamma")), swapped},
		"another ordinal":   {night(leak("data-0")), night(leak("data-1")), swapped},
		"another code":      {night(a), night(with(a, func(f *judge.Finding) { f.Code = "lock" })), swapped},
		"one more":          {night(leak("run-x7k2p")), night(leak("run-b4n9q"), leak("run-zz5vt")), "fail: 1 new, 0 gone, 1 known."},
		"graver":            {night(warning), night(a), "fail: 1 new, 0 gone, 0 known."},
		"milder":            {night(a), night(warning), known},
		"no longer allowed": {night(with(a, func(f *judge.Finding) { f.Allowed = "Known." })), night(a), "fail: 1 new, 0 gone, 0 known."},
		"a new warning":     {night(a), night(a, with(warning, func(f *judge.Finding) { f.Check = "long-name" })), "pass: 1 new, 0 gone, 1 known."},
		"failing warning": {
			night(), with(night(warning), func(s *Scenario) { s.Verdict, s.FailOn = judge.Fail, judge.Warning }), "fail: 1 new, 0 gone, 0 known.",
		},

		"random namespace":   {night(in("lifecycle-5tzff9")), night(in("lifecycle-djt2j2")), known},
		"random pattern":     {night(in("tenant-rgm6np")), night(in("tenant-bbq2xw")), known},
		"time in the name":   {night(leak("migrate-20260101")), night(leak("migrate-20260102")), known},
		"randAlphaNum":       {night(from("job.yaml", 4, "hook-aqiux")), night(from("job.yaml", 4, "hook-oeuab")), known},
		"another template":   {night(from("a.yaml", 4, "hook-x7k2p")), night(from("b.yaml", 4, "hook-b4n9q")), swapped},
		"line moved":         {night(from("job.yaml", 4, "a")), night(from("job.yaml", 9, "a")), known},
		"no code":            {night(with(a, func(f *judge.Finding) { f.Code = "" })), night(a), known},
		"newer Kubernetes":   {night(a), with(night(a), func(s *Scenario) { s.Kubernetes = "1.35.0" }), known},
		"name made longer":   {night(a), with(night(a), func(s *Scenario) { s.Name = "apps/shop" }), known},
		"another's namesake": {night(a), with(night(a), func(s *Scenario) { s.Name, s.Dir = "apps/shop", "apps/shop" }), "fail: 1 new, 0 gone, 0 known, 1 unconfirmed."},

		"not run":         {night(a), NotRun("shop", "No cluster."), "inconclusive" + unconfirmed},
		"invalid":         {night(a), Invalid("shop", errors.New("bad")), "fail" + unconfirmed},
		"skipped":         {night(a), with(night(), func(s *Scenario) { s.Verdict = judge.Skipped }), "inconclusive" + unconfirmed},
		"not selected":    {night(a), judged(result("api", judge.Pass), nil), "pass" + unconfirmed},
		"another cluster": {night(a), with(night(), func(s *Scenario) { s.Cluster = "embedded" }), "pass" + unconfirmed},
		"probe left out":  {night(probed), night(), "pass" + unconfirmed},
		"probe run":       {night(probed), with(night(), func(s *Scenario) { s.Probes = []record.Probe{probed.Probe} }), "pass: 0 new, 1 gone, 0 known."},
		"hook simulated":  {night(a), with(night(), gap(record.Gap{Kind: "hook-not-run", Object: a.Object})), "pass" + unconfirmed},
		"install failed":  {night(a), night(broken), "fail: 1 new, 0 gone, 0 known, 1 unconfirmed."},
		"hidden gap":      {night(a, leak("b")), with(night(a), blocked), "inconclusive: 0 new, 0 gone, 1 known, 1 unconfirmed."},
		"unmet expect":    {night(a), with(night(a), func(s *Scenario) { s.Reasons = []string{"Expected more."} }), "fail: 0 new, 0 gone, 1 known."},
	} {
		t.Run(name, func(t *testing.T) {
			r := New(c.now)
			r.Compare(stored(t, New(c.then)), true)
			equal(t, c.want, outcomeOf(r))
		})
	}
}

func TestAFaultStaysKnownAcrossNightsThatCouldNotSeeIt(t *testing.T) {
	demoted := night(with(leak("a"), func(f *judge.Finding) { f.Severity = judge.Note }))
	demoted.Verdict = judge.Inconclusive
	last := New(night(leak("a")))
	for _, s := range []Scenario{NotRun("shop", "No cluster."), judged(result("api", judge.Pass), nil), demoted, demoted, night(leak("a"))} {
		r := New(s)
		r.Compare(stored(t, last), true)
		last = r
	}
	equal(t, "pass: 0 new, 0 gone, 1 known.", outcomeOf(last))
}

func TestAComparisonReplacesAnEarlierOne(t *testing.T) {
	r := New(night(leak("a")))
	r.Compare(New(night(leak("a"))), false)
	equal(t, "fail: 0 new, 0 gone, 1 known.", outcomeOf(r))
	r.Compare(New(night(leak("a"))), true)
	equal(t, "", r.annotations())
	r = stored(t, r)
	r.Compare(New(night()), true)
	equal(t, "fail: 1 new, 0 gone, 0 known.", outcomeOf(r))
}

func TestComparedShardsMergeAsOneRun(t *testing.T) {
	named := func(name string) Scenario { return judged(result(name, judge.Fail, leak("a")), nil) }
	var shards []*Report
	for _, name := range []string{"api", "shop"} {
		r := New(named(name))
		r.Compare(New(named("api"), named("shop"), named("removed")), true)
		shards = append(shards, stored(t, r))
	}
	equal(t, "pass: 0 new, 0 gone, 2 known, 1 unconfirmed.", outcomeOf(Merge(shards...)))
}

func TestEachVersionIsComparedWithItsOwn(t *testing.T) {
	r := matrix()
	r.Compare(matrix(), true)
	equal(t, "Since the baseline: 0 new, 0 gone, 4 known.", r.changes())
}

func TestTheFirstReleasesReportAloneHasPortableIdentities(t *testing.T) {
	name := filepath.Join(t.TempDir(), "report.json")
	must(t, os.WriteFile(name, []byte(`{"version": 1, "scenarios": [{"name": "shop", "verdict": "fail", "recording": "recordings/shop.json",
		"findings": [{"check": "leftover", "severity": "error", "object": {"kind": "ClusterRole", "name": "shop-lifecycle-5tzff9-reader"}}]}]}`), 0o666))
	r, err := LoadFindings(name)
	must(t, err)
	equal(t, "shop-*-reader", r.Scenarios[0].Findings[0].ID.Object.Name)
}
