package compare

import (
	"errors"
	"testing"

	"github.com/lifecycle/lifecycle/internal/judge"
	"github.com/lifecycle/lifecycle/internal/report"
	"github.com/lifecycle/lifecycle/pkg/record"
)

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
	denied := func(resources string) judge.Finding {
		return with(a, func(f *judge.Finding) { f.Detail = resources })
	}
	gap := func(g record.Gap) func(*report.Scenario) {
		return func(s *report.Scenario) { s.Gaps = []record.Gap{g} }
	}
	blocked := gap(record.Gap{Message: "A delete hook was simulated.", Blocking: true})
	broken := with(leak("shop"), func(f *judge.Finding) { f.Check = "install-failed" })

	for name, c := range map[string]struct {
		then, now report.Scenario
		want      string
	}{
		"same":            {night(a), night(a), known},
		"mended":          {night(a), night(), "pass: 0 new, 1 gone, 0 known."},
		"another object":  {night(leak("shop-alpha")), night(leak("shop-gamma")), swapped},
		"another ordinal": {night(leak("data-0")), night(leak("data-1")), swapped},
		"another code":    {night(a), night(with(a, func(f *judge.Finding) { f.Code = "lock" })), swapped},
		"one more": {
			night(leak("run-x7k2p")),
			night(leak("run-b4n9q"), leak("run-zz5vt")),
			"fail: 1 new, 0 gone, 1 known.",
		},
		"graver": {night(warning), night(a), "fail: 1 new, 0 gone, 0 known."},
		"milder": {night(a), night(warning), known},
		"no longer allowed": {
			night(with(a, func(f *judge.Finding) { f.Allowed = "Known." })),
			night(a),
			"fail: 1 new, 0 gone, 0 known.",
		},
		"a new warning": {
			night(a),
			night(a, with(warning, func(f *judge.Finding) { f.Check = "long-name" })),
			"pass: 1 new, 0 gone, 1 known.",
		},
		"failing warning": {
			night(), with(night(warning), func(s *report.Scenario) { s.Verdict, s.FailOn = judge.Fail, judge.Warning }),
			"fail: 1 new, 0 gone, 0 known.",
		},

		"random namespace":   {asFirstRelease(night(in("lifecycle-5tzff9"))), night(in("*")), known},
		"random pattern":     {asFirstRelease(night(in("tenant-rgm6np"))), night(in("*")), known},
		"newly masked":       {night(leak("lock-18342")), night(leak("lock-*")), known},
		"not what is masked": {night(leak("lock-holder")), night(leak("lock-*")), swapped},
		"no detail":          {night(a), night(denied("secrets")), known},
		"another detail":     {night(denied("pods")), night(denied("secrets")), swapped},
		"partly mended":      {night(denied("pods,secrets")), night(denied("secrets")), known},
		"a longer detail":    {night(denied("pods")), night(denied("pods,secrets")), swapped},
		"time in the name":   {night(leak("migrate-20260101")), night(leak("migrate-20260102")), known},
		"randAlphaNum":       {night(from("job.yaml", 4, "hook-aqiux")), night(from("job.yaml", 4, "hook-oeuab")), known},
		"another template":   {night(from("a.yaml", 4, "hook-x7k2p")), night(from("b.yaml", 4, "hook-b4n9q")), swapped},
		"line moved":         {night(from("job.yaml", 4, "a")), night(from("job.yaml", 9, "a")), known},
		"no code":            {night(with(a, func(f *judge.Finding) { f.Code = "" })), night(a), known},
		"newer Kubernetes":   {night(a), with(night(a), func(s *report.Scenario) { s.Kubernetes = "1.35.0" }), known},
		"name made longer":   {night(a), with(night(a), func(s *report.Scenario) { s.Name = "apps/shop" }), known},
		"another's namesake": {
			night(a),
			with(night(a), func(s *report.Scenario) { s.Name, s.Dir = "apps/shop", "apps/shop" }),
			"fail: 1 new, 0 gone, 0 known, 1 unconfirmed.",
		},

		"not run": {night(a), report.NotRun("shop", "No cluster.", ""), "inconclusive" + unconfirmed},
		"invalid": {night(a), report.Invalid("shop", errors.New("bad")), "fail" + unconfirmed},
		"skipped": {
			night(a),
			with(night(), func(s *report.Scenario) { s.Verdict = judge.Skipped }),
			"inconclusive" + unconfirmed,
		},
		"not selected": {night(a), run("api", judge.Pass), "pass" + unconfirmed},
		"another cluster": {
			night(a),
			with(night(), func(s *report.Scenario) { s.Cluster = "embedded" }),
			"pass" + unconfirmed,
		},
		"probe left out": {night(probed), night(), "pass" + unconfirmed},
		"probe run": {
			night(probed),
			with(night(), func(s *report.Scenario) { s.Probes = []record.Probe{probed.Probe} }),
			"pass: 0 new, 1 gone, 0 known.",
		},
		"hook simulated": {
			night(a),
			with(night(), gap(record.Gap{Kind: "hook-not-run", Object: a.Object})),
			"pass" + unconfirmed,
		},
		"install failed": {night(a), night(broken), "fail: 1 new, 0 gone, 0 known, 1 unconfirmed."},
		"hidden gap": {
			night(a, leak("b")),
			with(night(a), blocked),
			"inconclusive: 0 new, 0 gone, 1 known, 1 unconfirmed.",
		},
		"unmet expect": {
			night(a),
			with(night(a), func(s *report.Scenario) { s.Reasons = []string{"Expected more."} }),
			"fail: 0 new, 0 gone, 1 known.",
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := report.New(c.now)
			WithBaseline(r, stored(t, report.New(c.then)), true)
			equal(t, c.want, outcomeOf(r))
		})
	}
}

func TestAFaultStaysKnownAcrossNightsThatCouldNotSeeIt(t *testing.T) {
	demoted := night(with(leak("a"), func(f *judge.Finding) { f.Severity = judge.Note }))
	demoted.Verdict = judge.Inconclusive
	last := report.New(night(leak("a")))
	nights := []report.Scenario{report.NotRun("shop", "No cluster.", ""), run("api", judge.Pass), demoted, demoted, night(leak("a"))}
	for _, s := range nights {
		r := report.New(s)
		WithBaseline(r, stored(t, last), true)
		last = r
	}
	equal(t, "pass: 0 new, 0 gone, 1 known.", outcomeOf(last))
}

func TestAComparisonReplacesAnEarlierOne(t *testing.T) {
	r := report.New(night(leak("a")))
	WithBaseline(r, report.New(night(leak("a"))), false)
	equal(t, "fail: 0 new, 0 gone, 1 known.", outcomeOf(r))
	WithBaseline(r, report.New(night(leak("a"))), true)
	equal(t, "pass: 0 new, 0 gone, 1 known.", outcomeOf(r))
	r = stored(t, r)
	WithBaseline(r, report.New(night()), true)
	equal(t, "fail: 1 new, 0 gone, 0 known.", outcomeOf(r))
}

func TestComparedShardsMergeAsOneRun(t *testing.T) {
	named := func(name string) report.Scenario { return run(name, judge.Fail, leak("a")) }
	var shards []*report.Report
	for _, name := range []string{"api", "shop"} {
		r := report.New(named(name))
		WithBaseline(r, report.New(named("api"), named("shop"), named("removed")), true)
		shards = append(shards, stored(t, r))
	}
	equal(t, "pass: 0 new, 0 gone, 2 known, 1 unconfirmed.", outcomeOf(Merge(shards...)))
}

func TestEachVersionIsComparedWithItsOwn(t *testing.T) {
	matrix := func() *report.Report {
		onHelm4 := with(night(leak("b")), func(s *report.Scenario) { s.Helm = "4.2.0" })
		return report.New(night(leak("a")), onHelm4)
	}
	r := matrix()
	WithBaseline(r, matrix(), true)
	equal(t, "pass: 0 new, 0 gone, 2 known.", outcomeOf(r))
}
