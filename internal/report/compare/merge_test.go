package compare

import (
	"testing"

	"github.com/lifecycle/lifecycle/internal/judge"
	"github.com/lifecycle/lifecycle/internal/report"
	"github.com/lifecycle/lifecycle/pkg/record"
)

func TestAnIncompleteMergeIsInconclusive(t *testing.T) {
	shard := report.New(night())
	shard.Shards = []string{"2/3"}
	equal(t, []string{"1/3", "3/3"}, Merge(shard).MissingShards)
	equal(t, judge.Inconclusive, Merge(shard).Verdict())

	interrupted := report.New(night())
	interrupted.Interrupted = true
	equal(t, judge.Inconclusive, Merge(interrupted, report.New(night())).Verdict())
}

func TestAShardThatOneVersionLacksIsMissing(t *testing.T) {
	part := func(shard, helm string, scenarios ...string) *report.Report {
		r := report.New()
		for _, name := range scenarios {
			result := result(name, judge.Pass)
			result.Helm = helm
			r.Scenarios = append(r.Scenarios, report.Judged(result, nil))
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
	shard := func(verdict judge.Verdict, unused ...record.Rule) *report.Report {
		r := result("s", verdict)
		r.UnusedAllow = unused
		return stored(t, report.New(report.Judged(r, &record.Recording{Policy: record.Policy{Allow: rules}})))
	}
	equal(t, rules, shard(judge.Pass, rules...).UnusedAllow)
	equal(t, nil, shard(judge.Inconclusive, rules...).UnusedAllow)
	equal(t, rules[1:], Merge(shard(judge.Pass, rules...), shard(judge.Pass, rules[1]), shard(judge.Skipped)).UnusedAllow)
}
