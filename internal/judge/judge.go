package judge

import (
	"math"
	"slices"

	"github.com/lifecycle/lifecycle/internal/judge/causes"
	"github.com/lifecycle/lifecycle/internal/judge/checks"
	"github.com/lifecycle/lifecycle/internal/judge/coverage"
	"github.com/lifecycle/lifecycle/internal/judge/finding"
	"github.com/lifecycle/lifecycle/internal/judge/gaps"
	"github.com/lifecycle/lifecycle/internal/judge/policy"
	"github.com/lifecycle/lifecycle/internal/model/catalog"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// Judge runs every check on a recording and its probes, applies the scenario's
// policy, and gives the verdict. A finding fails the scenario if it is at least
// as severe as failOn, and neither allowed nor expected. An empty failOn means Error.
func Judge(rec *record.Recording, failOn Severity) Result {
	result := newResult(rec)
	if rec.Skipped != "" {
		result.Verdict = Skipped
		result.Reasons = []string{rec.Skipped}
		return result
	}
	if !slices.Contains(index.RandomNamespaces(rec), rec.Release.Namespace) {
		result.Namespace = rec.Release.Namespace
	}
	if len(rec.Stack) > 0 {
		result.Dir = "."
	}

	j := &judgement{policy: policy.New(rec.Policy, failOn), coverage: coverage.NewTally(rec)}
	j.addLifecycle(0, rec)
	for i, probe := range rec.Probes {
		if probe != nil {
			j.addLifecycle(i+1, probe)
		}
	}
	j.addVariants(rec)
	result.Coverage = j.addCoverage()

	for _, draft := range readingOrder(j.findings.drafts) {
		applyReview(draft, rec.UnsafeEdits)
		result.Findings = append(result.Findings, finishInScenario(draft, rec, result.Dir))
	}
	for _, gap := range j.gaps.All() {
		recorded := gap.Record()
		result.Gaps = append(result.Gaps, recorded)
		result.Unchecked = append(result.Unchecked, recorded.Message)
	}
	result.Caveat = j.gaps.Headline()
	result.UnusedAllow = j.policy.UnusedAllow()
	result.Verdict, result.Reasons = j.verdict()
	result.Reproduced = result.Verdict == Pass && len(rec.Policy.Expect) > 0
	return result
}

// newResult returns a result that says where and for how long a scenario ran.
func newResult(rec *record.Recording) Result {
	result := Result{
		Name:       rec.Scenario,
		Cluster:    rec.Environment.Cluster,
		Kubernetes: rec.Environment.Kubernetes,
		Helm:       rec.Environment.Helm,
		Dir:        rec.Release.Dir,
		Seconds:    durationInSeconds(rec),
		Findings:   []Finding{},
		Unchecked:  []string{},
	}
	if rec.Environment.Traits.Reconciles {
		result.Installer = rec.Environment.Installer
	}
	return result
}

// durationInSeconds returns the time from a recording's start to the end of its last lifecycle.
func durationInSeconds(rec *record.Recording) float64 {
	end := rec.End
	for _, lifecycle := range rec.Lifecycles() {
		if lifecycle != nil && lifecycle.End.After(end) {
			end = lifecycle.End
		}
	}
	return max(0, math.Round(end.Sub(rec.Start).Seconds()*10)/10)
}

// judgement collects the findings and the gaps of all lifecycles of a scenario.
type judgement struct {
	policy   *policy.Policy
	findings findingList
	gaps     gaps.List
	coverage *coverage.Tally
}

// addLifecycle judges a lifecycle for each of its releases. The number is 0 for the ordinary lifecycle. In a scenario of
// several releases, a probe's lifecycle is judged for only one of them, unless the probe tests them together.
func (j *judgement) addLifecycle(number int, rec *record.Recording) {
	probe, _ := catalog.ProbeNamed(rec.Probe)
	if probe.Unjudged {
		return
	}
	views := []*record.Recording{index.ReleaseView(rec, &rec.Release)}
	if rec.Probe == "" || probe.OfStack {
		views = index.ReleaseViews(rec)
	}
	for i, view := range views {
		rel := indexRelease(view)
		j.coverage.Add(rel)
		drafts := checks.RunAll(rel)
		// Every release sees the user's leftover objects. They are reported once, for the last release.
		if i < len(views)-1 {
			drafts = slices.DeleteFunc(drafts, (*finding.Draft).IsAboutUsersSurvivor)
		}
		j.addRelease(number, rel, drafts)
	}
}

// addRelease takes what the checks found for one release in one lifecycle. It links the drafts to their causes, applies the
// gaps and the scenario's policy, and keeps the findings and gaps that no earlier lifecycle had.
func (j *judgement) addRelease(lifecycle int, rel *index.Release, drafts []*finding.Draft) {
	for i, draft := range drafts {
		drafts[i] = j.findings.withoutReportedParts(draft)
	}
	causes.Explain(rel, drafts, j.findings.drafts)
	for _, draft := range drafts {
		draft.Probe = rel.Probe
		draft.Where.Lifecycle = lifecycle
		j.policy.OverrideSeverity(draft)
	}
	found := gaps.Find(rel, drafts)
	gaps.DemoteExplained(found, drafts, j.policy.FailOn())
	for _, draft := range drafts {
		j.policy.MatchFinding(draft)
	}
	j.findings.add(drafts)
	for _, gap := range j.gaps.Add(rel, found) {
		j.policy.MatchGap(gap)
	}
}

// verdict returns the scenario's verdict, and the reasons for it that the findings do not give.
func (j *judgement) verdict() (Verdict, []string) {
	var blocking []string
	for _, gap := range j.gaps.All() {
		if gap.Blocking {
			blocking = append(blocking, gap.Record().Message)
		}
	}
	failed := slices.ContainsFunc(j.findings.drafts, j.policy.Fails)
	unmet := j.policy.UnmetExpectations()
	switch {
	case failed && len(blocking) > 0:
		return Fail, nil // the gap may be why an expected finding is missing
	case len(blocking) > 0:
		return Inconclusive, blocking
	case failed || len(unmet) > 0:
		return Fail, unmet
	}
	return Pass, nil
}
