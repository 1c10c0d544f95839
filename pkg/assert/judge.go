package assert

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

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
	if rec.Skipped != "" {
		result.Verdict, result.Reasons = Skipped, []string{rec.Skipped}
		return result
	}

	j := &judgement{
		policy: rec.Policy, allowUsed: make([]bool, len(rec.Policy.Allow)), expectMet: make([]bool, len(rec.Policy.Expect)),
		threshold: cmp.Or(failOn.rank(), Error.rank()), earlier: map[findingID]*fault{}, told: map[string]bool{},
	}
	for n, lifecycle := range append([]*record.Recording{rec}, rec.Probes...) {
		if lifecycle != nil {
			j.add(n, index(lifecycle))
		}
	}
	for _, f := range readingOrder(j.faults) {
		result.Findings = append(result.Findings, f.Finding)
	}
	var blocking, unmet []string
	for _, g := range j.gaps {
		result.Unchecked = append(result.Unchecked, g.message)
		if g.blocking {
			blocking = append(blocking, g.message)
		}
	}
	result.Caveat = caveat(j.gaps)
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
	earlier map[findingID]*fault
	told    map[string]bool
}

func (j *judgement) add(n int, v *view) {
	var faults []*fault
	for _, d := range definitions {
		faults = append(faults, d.apply(v)...)
	}
	j.link(v, faults)
	for _, f := range faults {
		// A note says that something is by design, which no setting makes a fault.
		if severity := Severity(j.policy.Severity[f.Check]); severity.rank() > 0 && f.Severity != Note {
			f.Severity = severity
		}
	}
	gaps := v.gaps()
	j.doubt(faults, gaps)

	shown := map[findingID]*fault{}
	for _, f := range faults {
		j.applyPolicy(f)
		f.Probe, f.Where.Lifecycle = v.Probe, n
		id := v.portable(findingID{f.Check, f.Object})
		if first := j.earlier[id]; first != nil && (first.Expected || f.weight() <= first.weight() && (f.Allowed != "" || f.Severity.rank() <= first.Severity.rank())) {
			shown[findingID{f.Check, f.Object}] = first
			continue
		}
		j.faults = append(j.faults, f)
	}
	for _, f := range faults {
		if f.cause != nil {
			f.cause = cmp.Or(shown[findingID{f.cause.Check, f.cause.Object}], f.cause)
			f.CausedBy = f.cause.Check + " " + f.cause.Object.String()
		}
		if id := (findingID{f.Check, f.Object}); shown[id] == nil {
			j.earlier[v.portable(id)] = f
		}
	}

	for _, g := range gaps {
		key := fmt.Sprint(g.blocking, v.anonymous(g.message))
		if g.state == silent || j.told[key] {
			continue
		}
		if j.told[key] = true; v.Probe != "" {
			g.message = "In the " + string(v.Probe) + " probe: " + g.message
		}
		j.gaps = append(j.gaps, g)
	}
}

// anonymous takes the lifecycle's random namespaces out of a text.
func (v *view) anonymous(text string) string {
	for _, namespace := range []string{v.Release.ContextNamespace, v.Release.Namespace} {
		if namespace != "" {
			text = strings.ReplaceAll(text, namespace, "\x00")
		}
	}
	return text
}

// portable returns an identity that holds from one lifecycle to the next.
func (v *view) portable(id findingID) findingID {
	id.object.Namespace, id.object.Name = v.anonymous(id.object.Namespace), v.anonymous(id.object.Name)
	return id
}

// link gives each fault the first of its suspects that was found, in this lifecycle or before.
func (j *judgement) link(v *view, faults []*fault) {
	found := map[findingID]*fault{}
	for _, f := range faults {
		found[findingID{f.Check, f.Object}] = f
	}
	for _, f := range faults {
		for _, id := range f.suspects {
			cause := found[id]
			if cause == nil && f.Check == reinstall {
				cause = j.earlier[v.portable(id)]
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

// doubt makes notes of the faults that a gap could have caused, and of their
// consequences. A gap that hides what would have failed blocks the verdict.
func (j *judgement) doubt(faults []*fault, gaps []gap) {
	var explaining []*gap
	for i := range gaps {
		if gaps[i].explains != nil {
			explaining = append(explaining, &gaps[i])
		}
	}
	doubted := map[*fault]*gap{}
	for _, f := range faults {
		if i := slices.IndexFunc(explaining, func(g *gap) bool { return f.Severity != Note && g.explains(f) }); i >= 0 {
			doubted[f] = explaining[i]
		}
	}
	for _, f := range faults {
		for cause := f; cause != nil && f.Severity != Note; cause = cause.cause {
			g := doubted[cause]
			if g == nil {
				continue
			}
			if f.Severity.rank() >= j.threshold {
				if g.blocking = true; g.state == silent {
					g.state = ""
				}
			}
			f.Severity = Note
			f.state("only a note, since this may be the cause: %s", brief(g.message))
			f.Fix = "First see whether it remains without that gap. " + f.Fix
		}
	}
}
