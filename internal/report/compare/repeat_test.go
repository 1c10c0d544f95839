package compare

import (
	"strings"
	"testing"

	"github.com/lifecycle/lifecycle/internal/judge"
	"github.com/lifecycle/lifecycle/internal/report"
	"github.com/lifecycle/lifecycle/pkg/record"
)

func TestRepeatedRecognisesAFindingUnderAnotherRandomName(t *testing.T) {
	leaking := func(namespace string, verdict judge.Verdict, names ...string) report.Scenario {
		s := run("shop", verdict)
		s.Recording = &record.Recording{Release: record.Release{Namespace: namespace}}
		for _, name := range names {
			f := leak(name)
			f.ID = judge.ID{Check: f.Check, Object: record.Ref{Kind: "Job", Name: strings.ReplaceAll(name, namespace, "*")}}
			f.Where.UID = name
			s.Findings = append(s.Findings, f)
		}
		return s
	}
	sum := Repeated([]report.Scenario{
		leaking("ns-1", judge.Pass),
		leaking("ns-2", judge.Fail, "ns-2-key", "rare"),
		leaking("ns-3", judge.Fail, "ns-3-key", "token-x7k2p", "token-b4c5d"),
		leaking("ns-4", judge.Inconclusive, "token-zz9wq"),
	})
	equal(t, judge.Fail, sum.Verdict)
	equal(t, "ns-3", sum.Recording.Release.Namespace)
	equal(t, report.Repeats{Runs: 4, Passed: 1, Seen: []int{2, 2, 1, 1}}, sum.Repeats)
	equal(t, "ns-3-key", sum.Findings[0].Where.UID)
	equal(t, judge.Where{}, sum.Findings[3].Where)
}

func TestRepeatedKeepsTwoFaultsOfOneCheckOnOneObject(t *testing.T) {
	first := with(leak("a"), func(f *judge.Finding) { f.Detail = "pods" })
	for _, second := range []judge.Finding{
		with(first, func(f *judge.Finding) { f.Code = "lock" }),
		with(first, func(f *judge.Finding) { f.Detail = "secrets" }),
	} {
		sum := Repeated([]report.Scenario{night(first), night(second), night(second)})
		equal(t, []int{1, 2}, sum.Repeats.Seen)
		equal(t, second.Code+second.Detail, sum.Findings[1].Code+sum.Findings[1].Detail)
	}
}
