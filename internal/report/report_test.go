package report

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"github.com/lifecycle/lifecycle/internal/judge"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// The sample was written by the first release. Never regenerate or edit it.
func TestVersion1StaysReadable(t *testing.T) {
	r, err := Load("testdata/report-v1.json")
	must(t, err)
	equal(t, judge.Fail, r.Verdict())
	equal(t, "7 scenarios: 1 passed, 1 reproduced, 2 failed, 1 invalid, 1 inconclusive, 1 skipped", r.tally())
	want := denial()
	want.ID = judge.ID{Check: want.Check, Object: want.Object}
	equal(t, want, r.Scenarios[0].Findings[0])
	equal(t, want.ID, r.Scenarios[0].Findings[1].Cause)
	equal(t, "Backups outlive the release.", r.Scenarios[2].Findings[0].Allowed)
	equal(t, Repeats{Runs: 3, Passed: 2, Seen: []int{1}}, r.Scenarios[3].Repeats)
	equal(t, []record.Rule{{Check: "leftover", Object: "Lease/*"}}, r.UnusedAllow)
}

func TestAReportWithAByteOrderMark(t *testing.T) {
	text := render(t, New(shop()), "json")
	for _, form := range []encoding.Encoding{unicode.UTF8BOM, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)} {
		saved, err := form.NewEncoder().String(text)
		must(t, err)
		r, err := readJSON(strings.NewReader(saved))
		must(t, err)
		equal(t, text, render(t, r, "json"))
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
		wantError(t, err, want)
	}
}

func TestVerdict(t *testing.T) {
	of := func(verdicts ...judge.Verdict) *Report {
		var scenarios []Scenario
		for _, v := range verdicts {
			scenarios = append(scenarios, judged(result("s", v), nil))
		}
		return New(scenarios...)
	}
	interrupted, shard := of(judge.Pass), of(judge.Pass)
	interrupted.Interrupted, shard.Shards = true, []string{"2/3"}
	for name, c := range map[string]struct {
		report *Report
		want   judge.Verdict
	}{
		"nothing to do":     {of(), judge.Pass},
		"some skipped":      {of(judge.Pass, judge.Skipped), judge.Pass},
		"all skipped":       {of(judge.Skipped), judge.Inconclusive},
		"one inconclusive":  {of(judge.Pass, judge.Inconclusive), judge.Inconclusive},
		"failure wins":      {of(judge.Inconclusive, judge.Fail), judge.Fail},
		"interrupted":       {Merge(interrupted), judge.Inconclusive},
		"a shard by itself": {shard, judge.Pass},
		"shards lost":       {Merge(shard), judge.Inconclusive},
	} {
		t.Run(name, func(t *testing.T) { equal(t, c.want, c.report.Verdict()) })
	}
	equal(t, []string{"1/3", "3/3"}, Merge(shard).MissingShards)
}

func TestAShardThatOneVersionLacksIsMissing(t *testing.T) {
	part := func(shard, helm string, scenarios ...string) *Report {
		r := New()
		for _, name := range scenarios {
			result := result(name, judge.Pass)
			result.Helm = helm
			r.Scenarios = append(r.Scenarios, judged(result, nil))
		}
		r.Shards = []string{shard}
		return r
	}
	late := part("2/3", "4.2.0", "b")
	merged := Merge(part("1/3", "3.19.0", "a"), part("2/3", "3.19.0", "b"), part("1/3", "4.2.0", "a"), part("3/3", "3.19.0"))
	want := []string{"2/3 (kind, Kubernetes 1.34.3, Helm 4.2.0)"}
	equal(t, want, merged.MissingShards)
	equal(t, judge.Inconclusive, merged.Verdict())
	equal(t, want, Merge(merged).MissingShards)
	equal(t, judge.Pass, Merge(merged, late).Verdict())
}

func TestAnAllowEntryIsUnusedOnlyIfNoShardUsedIt(t *testing.T) {
	rules := []record.Rule{{Check: "leftover"}, {Check: "hook-log"}}
	shard := func(verdict judge.Verdict, unused ...record.Rule) *Report {
		r := result("s", verdict)
		r.UnusedAllow = unused
		read, err := readJSON(strings.NewReader(render(t, New(judged(r, &record.Recording{Policy: record.Policy{Allow: rules}})), "json")))
		must(t, err)
		return read
	}
	equal(t, rules, shard(judge.Pass, rules...).UnusedAllow)
	equal(t, nil, shard(judge.Inconclusive, rules...).UnusedAllow)
	equal(t, rules[1:], Merge(shard(judge.Pass, rules...), shard(judge.Pass, rules[1]), shard(judge.Skipped)).UnusedAllow)
}

func TestRepeatedKnowsAFindingUnderAnotherRandomName(t *testing.T) {
	run := func(namespace string, verdict judge.Verdict, names ...string) Scenario {
		r := result("s", verdict)
		for _, name := range names {
			r.Findings = append(r.Findings, judge.Finding{Check: "leftover", Object: ref("Secret", name), Where: judge.Where{UID: name}})
		}
		return judged(r, &record.Recording{Release: record.Release{Namespace: namespace}})
	}
	sum := Repeated([]Scenario{
		run("ns-1", judge.Pass),
		run("ns-2", judge.Fail, "ns-2-key", "rare"),
		run("ns-3", judge.Fail, "ns-3-key", "token-x7k2p", "token-b4c5d"),
		run("ns-4", judge.Inconclusive, "token-zz9wq"),
	})
	equal(t, judge.Fail, sum.Verdict)
	equal(t, "ns-3", sum.Recording.Release.Namespace)
	equal(t, Repeats{Runs: 4, Passed: 1, Seen: []int{2, 2, 1, 1}}, sum.Repeats)
	equal(t, "ns-3-key", sum.Findings[0].Where.UID)
	equal(t, judge.Where{}, sum.Findings[3].Where)
}

func TestGrid(t *testing.T) {
	on := func(name, kubernetes, helm string, verdict judge.Verdict) Scenario {
		r := result(name, verdict)
		r.Kubernetes, r.Helm = kubernetes, helm
		return judged(r, nil)
	}
	if g := New(on("chart", "1.34.3", "3.22.1", judge.Pass), on("manifests", "1.34.3", "", judge.Pass), NotRun("x", "y")).grid(); g != nil {
		t.Errorf("one run has the columns %v", g.columns)
	}
	g := New(
		on("chart", "1.34.3", "4.2.0", judge.Fail), on("chart", "1.34.3", "4.2.0", judge.Pass),
		on("chart", "1.9.0", "4.2.0", judge.Pass), on("manifests", "1.34.3", "", judge.Pass),
	).grid()
	equal(t, "1.9.0", g.columns[0].kubernetes)
	equal(t, []int{2, 0}, g.rows[0].Cells) // the failure is not hidden by the pass beside it
	equal(t, []int{-1, 3}, g.rows[1].Cells)
}
