package assert

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/pkg/record"
)

// simulated returns one simulated pod for each workload or ordinary Job of the release or its requirements.
func (v *view) simulated() []*object {
	var pods []*object
	seen := map[*object]bool{}
	for _, pod := range v.byKind[podKind] {
		if pod.Party != record.PartyRelease && pod.Party != record.PartyRequired || isHookState(pod) || isHook(pod.top()) || seen[pod.top()] {
			continue
		}
		if slices.ContainsFunc(v.containers[pod.UID], func(c container) bool { return c.Mode == record.ModeSimulated }) {
			seen[pod.top()] = true
			pods = append(pods, pod)
		}
	}
	slices.SortStableFunc(pods, func(a, b *object) int { return compareRefs(a.top().Ref, b.top().Ref) })
	return pods
}

func (v *view) workloadGaps() []gap {
	var all []gap
	for _, pod := range v.simulated() {
		account, name := accountOfPod(pod), v.written(pod)
		if !v.rbac().writes(account) {
			all = append(all, gap{message: name.String() + " was simulated: its program did not run.", noun: "workload", state: "simulated"})
			continue
		}
		all = append(all, gap{
			message: name.String() + " was simulated, and may write to the cluster: what it would create, delete or be refused is not known. Use --cluster kind, or choose with the scenario's \"workloads\".",
			noun:    "controller", state: "not run", blocking: v.Environment.FellBack,
			explains: func(f *fault) bool {
				// A user who chose to simulate still wants to hear of leftovers, but no finalizer can clear without its controller.
				return v.couldCreate(account, f) || (v.Environment.FellBack && f.Check != leftoverHook || f.Check == stuckFinalizer) && v.couldRemove(account, f)
			},
		})
	}
	for _, o := range v.objects {
		if o.Party != record.PartyRelease && o.Party != record.PartyNeighbour || o.top() != o || isHook(o) || podSpec(o.Ref, nil) == nil {
			continue
		}
		if b, troubled := v.imageTrouble(o); troubled && !b.wrongImage() {
			phase := v.phaseAt(o.Created.At)
			all = append(all, gap{
				message: fmt.Sprintf("%s did not run, since its image could not be had: %s.", o.Ref, clause(b.message)),
				noun:    "workload", state: "not run", blocking: failed(phase) || !containsAny(b.reason+b.message, "Never"),
				explains: func(f *fault) bool {
					return f.phase != nil && f.phase.Name != record.PhaseUninstall || f.awaited != nil || f.Check == stuckFinalizer
				},
			})
		}
		if b, crowded := v.crowdedOut(o); crowded {
			all = append(all, gap{
				message: o.String() + " did not run in full: " + tooSmall(b), noun: "workload", state: "not run", blocking: failed(v.phaseAt(o.Created.At)),
				explains: func(f *fault) bool { return f.phase != nil && f.phase.Name != record.PhaseUninstall },
			})
		} else if o.Party == record.PartyRelease {
			all = append(all, v.neverStarted(o)...)
		}
		if slices.ContainsFunc(o.pods(), func(pod *object) bool {
			return slices.ContainsFunc(v.containers[pod.UID], func(c container) bool { return c.Mode == record.ModeToolbox })
		}) && o.Party == record.PartyRelease {
			all = append(all, gap{message: o.String() + " ran in the toolbox, not in its own image.", noun: "workload", state: "run in the toolbox"})
		}
		if line := v.wantsMore(o); line != "" && failed(v.phaseAt(o.Created.At)) {
			all = append(all, gap{
				message: fmt.Sprintf("%s failed for want of something that the embedded cluster does not have: %s.%s", o.Ref, clause(line), useKind), blocking: true,
				explains: func(f *fault) bool { return f.phase != nil && f.phase.Name != record.PhaseUninstall },
			})
		}
	}
	return all
}

// wantsMore returns the line with which a workload on embedded misses the network or its own image.
func (v *view) wantsMore(o *object) string {
	if !v.embedded() {
		return ""
	}
	for _, pod := range o.pods() {
		for _, c := range v.containers[pod.UID] {
			if line := lacking(c); line != "" && c.Mode == record.ModeToolbox {
				return line
			}
			if i := slices.IndexFunc(c.Log, func(line record.Line) bool { return networkError(line.Text) }); i >= 0 {
				return c.Log[i].Text
			}
		}
	}
	return ""
}

// neverStarted returns a gap for a workload of whose pods none got as far as a container.
func (v *view) neverStarted(o *object) []gap {
	pods := o.pods()
	if _, troubled := v.imageTrouble(o); troubled || len(pods) == 0 ||
		slices.ContainsFunc(pods, func(pod *object) bool { return len(v.containers[pod.UID]) > 0 }) || len(v.obstacles(o)) == 0 {
		return nil
	}
	g := gap{message: o.String() + " never started.", noun: "workload", state: "not run"}
	if missing := v.neverMade(o); missing != nil {
		g.message = fmt.Sprintf("%s never started: it needs %s, which nothing created in this run. Whether that would be left behind is not known.", o.Ref, missing)
	}
	if v.rbac().writes(accountOfPod(pods[0])) {
		g.noun, g.blocking = "controller", v.Environment.FellBack
	}
	return []gap{g}
}

func tooSmall(b obstacle) string {
	reason, _, _ := strings.Cut(b.message, " preemption:")
	return "the test cluster is too small for it (" + clause(reason) + "). Ask for less or for fewer replicas in the values; the embedded cluster has more room than kind."
}
