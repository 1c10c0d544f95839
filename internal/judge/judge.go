package judge

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/lifecycle/lifecycle/internal/model/catalog"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/text/prose"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// Judge runs every check on a recording and its probes, applies the scenario's
// policy, and gives the verdict. A finding fails the scenario if it is at least
// as severe as failOn, and neither allowed nor expected; an empty failOn means Error.
func Judge(rec *record.Recording, failOn Severity) Result {
	env := rec.Environment
	result := Result{
		Name: rec.Scenario, Cluster: env.Cluster, Kubernetes: env.Kubernetes, Helm: env.Helm, Dir: rec.Release.Dir,
		Seconds: duration(rec), Findings: []Finding{}, Unchecked: []string{},
	}
	if env.Traits.Reconciles {
		result.Installer = env.Installer
	}
	if rec.Skipped != "" {
		result.Verdict, result.Reasons = Skipped, []string{rec.Skipped}
		return result
	}

	if !slices.Contains(index.Random(rec), rec.Release.Namespace) {
		result.Namespace = rec.Release.Namespace
	}
	j := &judgement{
		policy: rec.Policy, allowUsed: make([]bool, len(rec.Policy.Allow)), expectMet: make([]bool, len(rec.Policy.Expect)),
		threshold: cmp.Or(failOn.rank(), Error.rank()), earlier: map[ID]*fault{}, told: map[string]bool{}, kindsTold: map[gapKind]bool{},
	}
	j.addEach(0, rec)
	for i, probe := range rec.Probes {
		if probe != nil {
			j.addEach(i+1, probe)
		}
	}
	if len(rec.Stack) > 0 {
		result.Dir = "."
	}
	for _, f := range readingOrder(j.faults) {
		result.Findings = append(result.Findings, withReview(f.findingIn(rec, result.Dir), rec.UnsafeEdits))
	}
	var blocking, unmet []string
	for _, g := range j.gaps {
		if g.allowed != "" {
			g.message += " (allowed: " + g.allowed + ")"
		}
		result.Unchecked = append(result.Unchecked, g.message)
		result.Gaps = append(result.Gaps, record.Gap{Kind: g.kind.name, Object: g.object, Message: g.message, Blocking: g.blocking, Allowed: g.allowed})
		if g.blocking {
			blocking = append(blocking, g.message)
		}
	}
	result.Caveat = caveat(slices.DeleteFunc(j.gaps, func(g gap) bool { return g.allowed != "" }))
	for i, rule := range rec.Policy.Allow {
		if !j.allowUsed[i] {
			result.UnusedAllow = append(result.UnusedAllow, rule)
		}
	}
	for i, rule := range rec.Policy.Expect {
		if !j.expectMet[i] {
			unmet = append(unmet, "Expected "+describe(rule)+", but there was no such finding.")
		}
	}

	switch {
	case slices.ContainsFunc(j.faults, func(f *fault) bool { return f.weight() >= j.threshold }):
		result.Verdict = Fail
		if len(blocking) == 0 {
			result.Reasons = unmet
		}
	case len(blocking) > 0:
		result.Verdict, result.Reasons = Inconclusive, blocking
	case len(unmet) > 0:
		result.Verdict, result.Reasons = Fail, unmet
	default:
		result.Verdict, result.Reproduced = Pass, len(rec.Policy.Expect) > 0
	}
	return result
}

func duration(rec *record.Recording) float64 {
	end := rec.End
	for _, probe := range rec.Probes {
		if probe != nil && probe.End.After(end) {
			end = probe.End
		}
	}
	return max(0, math.Round(end.Sub(rec.Start).Seconds()*10)/10)
}

// judgement gathers the faults and gaps of a scenario's lifecycles.
type judgement struct {
	policy record.Policy
	// threshold is the rank of the least severity that fails.
	threshold            int
	allowUsed, expectMet []bool
	faults               []*fault
	gaps                 []gap
	// earlier and told hold what the lifecycles so far have shown, without their namespaces.
	earlier map[ID]*fault
	told    map[string]bool
	// kindsTold are those of the ordinary lifecycle's gaps.
	kindsTold map[gapKind]bool
}

// addEach judges a lifecycle for each of its releases. A probe is for one, unless it is about their stack.
func (j *judgement) addEach(n int, rec *record.Recording) {
	if probe, _ := catalog.ProbeNamed(rec.Probe); probe.Unjudged {
		return
	}
	views := []*record.Recording{index.ReleaseView(rec, &rec.Release)}
	if probe, _ := catalog.ProbeNamed(rec.Probe); rec.Probe == "" || probe.OfStack {
		views = index.ReleaseViews(rec)
	}
	for i, view := range views {
		j.add(n, open(view), i == len(views)-1)
	}
}

// add judges one release. What the user made and nothing removed is put down to the last.
func (j *judgement) add(n int, rel *index.Release, last bool) {
	var faults []*fault
	for _, row := range catalog.Checks {
		faults = append(faults, definitions[row.Name].apply(rel)...)
	}
	faults = slices.DeleteFunc(faults, func(f *fault) bool { return !last && f.survivor != nil && f.survivor.Party == record.PartyUser })
	suspectRequired(rel, faults)
	j.link(rel, faults)
	qualifyGuesses(rel, faults)
	qualifyByInstaller(rel, faults)
	qualifyWrongOrder(rel, faults)
	for _, f := range faults {
		// A note says that something is by design, which no setting makes a fault.
		if severity := Severity(j.policy.Severity[f.Check]); severity.rank() > 0 && f.Severity != Note {
			f.Severity = severity
		}
	}
	gaps := gaps(rel)
	j.demoteExplained(faults, gaps)

	shown := map[*fault]*fault{}
	for _, f := range faults {
		j.applyPolicy(f)
		f.Probe, f.Where.Lifecycle = rel.Probe, n
		if first := j.earlier[f.ID]; first != nil && (first.Expected || f.weight() <= first.weight() && (f.Allowed != "" || f.Severity.rank() <= first.Severity.rank())) {
			shown[f] = first
			continue
		}
		j.faults = append(j.faults, f)
	}
	for _, f := range faults {
		if f.cause != nil {
			f.cause = cmp.Or(shown[f.cause], f.cause)
			f.Cause, f.CausedBy = f.cause.ID, f.cause.Check+" "+f.cause.Object.String()
		}
		if shown[f] == nil {
			j.earlier[f.ID] = f
		}
	}

	for _, g := range gaps {
		key := fmt.Sprint(g.blocking, rel.Portable(g.message))
		// What the cluster does not run is the same in every lifecycle, whatever the objects are called there.
		if n == 0 {
			j.kindsTold[g.kind] = true
		} else if !g.blocking && j.kindsTold[g.kind] && slices.Contains(kindsOfCluster, g.kind) {
			continue
		}
		if g.quiet || j.told[key] {
			continue
		}
		j.allowGap(&g)
		if j.told[key] = true; rel.Probe != "" {
			g.message = "In the " + string(rel.Probe) + " probe: " + g.message
		}
		j.gaps = append(j.gaps, g)
	}
}

// link gives each fault the first of its suspects that was found, in this lifecycle or before.
func (j *judgement) link(rel *index.Release, faults []*fault) {
	found := map[subject]*fault{}
	for _, f := range faults {
		found[f.subject()] = f
	}
	for _, f := range faults {
		for _, id := range f.suspects {
			cause := found[id]
			if cause == nil && f.outlives {
				cause = j.earlier[identify(rel, id)]
			}
			if cause != nil && !cause.aftermath && cause.Severity != Note && !cause.follows(f) {
				f.cause = cause
				break
			}
		}
	}
}

// follows reports whether a fault is another one, or a consequence of it.
func (f *fault) follows(other *fault) bool {
	for ; f != nil; f = f.cause {
		if f == other {
			return true
		}
	}
	return false
}

// demoteExplained makes notes of the faults that a gap could have caused, and of their
// consequences. A gap that hides what would have failed blocks the verdict.
func (j *judgement) demoteExplained(faults []*fault, gaps []gap) {
	var explaining []*gap
	for i := range gaps {
		if gaps[i].explains != nil {
			explaining = append(explaining, &gaps[i])
		}
	}
	explained := map[*fault]*gap{}
	for _, f := range faults {
		if i := slices.IndexFunc(explaining, func(g *gap) bool { return f.Severity != Note && g.explains(f) }); i >= 0 {
			explained[f] = explaining[i]
		}
	}
	for _, f := range faults {
		for cause := f; cause != nil && f.Severity != Note; cause = cause.cause {
			g := explained[cause]
			if g == nil {
				continue
			}
			if f.Severity.rank() >= j.threshold {
				g.blocking, g.quiet = true, false
			}
			f.Severity = Note
			f.state("only a note, since this may be the cause: %s", prose.Brief(g.message))
			f.advice = "First see whether it remains without that gap. " + f.advice
		}
	}
}
