package assert

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/lifecycle/lifecycle/pkg/record"
)

var installFailedCheck = definition{
	name:    installFailed,
	summary: "The install or the upgrade failed or timed out.",
	doc: `The installer returned an error, or the release never became ready. The finding gives the cause that was observed rather than "timed out": the hook that failed, the object that was refused, or the pod that crashes or cannot start. The uninstall still runs, and is judged.

Not a fault: a failure of the cluster or the network, such as a registry that cannot be reached or too few nodes for the chart's requests and spreading rules. That makes the run inconclusive.

To fix it, mend the cause, which often has a finding of its own just above. If the chart needs values, CRDs or another chart, give them in the scenario's "values" and "requires".`,
	run: func(v *view) []*fault { return v.phaseFaults(record.PhaseInstall, record.PhaseUpgrade) },
}

// unreadyFault finds the workload or claim that an install waited for in vain.
func (v *view) unreadyFault(p *record.Phase) *fault {
	var candidates []*object
	for _, o := range v.objects {
		stopped := p.Stop != nil && p.Stop.Object.Kind == o.Kind && p.Stop.Object.Name == o.Name
		if stopped && o.Party == record.PartyRelease || p.Stop == nil && o.manifest != nil && o.manifest.Hook == nil && unready(o) {
			candidates = append(candidates, o)
		}
	}
	if len(candidates) == 0 {
		return nil
	}
	slices.SortStableFunc(candidates, func(a, b *object) int { return compareRefs(a.Ref, b.Ref) })
	o := candidates[0]
	f := v.newFault(v.written(o), "")
	f.Where.UID = o.UID
	cause, fix := "it never became ready", "Find what it waits for. If it is only slow, raise --timeout."
	if obstacles := v.obstacles(o); len(obstacles) > 0 {
		b := obstacles[len(obstacles)-1]
		if image, troubled := v.imageTrouble(o); troubled {
			b = image
		}
		v.prove(f, b.at, "%s: %s", b.reason, brief(b.message))
		cause, fix = "it cannot run: "+clause(b.message), "Give it what it lacks, in the chart or with the scenario's \"values\" and \"requires\"."
		f.awaited = v.neverMade(o)
	}
	for _, pod := range o.pods() {
		if crashes := v.crashes(pod); len(crashes) > 0 {
			c := crashes[0]
			f.Where.Container, f.Where.Line = c.number, lastWords(c.Container)
			v.prove(f, c.Finished, "container %s exited %d%s", c.Name, c.ExitCode, times(len(crashes)))
			if f.Where.Line > 0 {
				f.state("it said: %s", gist(c.Log[f.Where.Line-1].Text))
			}
			cause, fix = "its container "+c.Name+" keeps crashing", "Mend what makes it crash."
			break
		}
	}
	for _, other := range candidates[1:min(len(candidates), 4)] {
		f.state("%s was not ready either", other.Ref)
	}
	f.Message = fmt.Sprintf("The %s failed because %s.", p.Name, cause)
	f.suspectTrouble(f.Object)
	f.remedy(edit{}, "%s", fix)
	return f
}

// unready goes by the state before the uninstall.
func unready(o *object) bool {
	if kindOf(o.Ref) == claimKind {
		return decode[corev1.PersistentVolumeClaim](o.installed()).Status.Phase == corev1.ClaimPending
	}
	if podSpec(o.Ref, nil) == nil || o.Kind == "CronJob" || runsPods(o.Ref) && succeeded(o) {
		return false
	}
	pods := o.pods()
	if len(pods) == 0 {
		replicas := decode[struct{ Spec struct{ Replicas *int } }](o.State).Spec.Replicas
		return o.Kind != "DaemonSet" && (replicas == nil || *replicas > 0)
	}
	return slices.ContainsFunc(pods, func(pod *object) bool {
		return !slices.ContainsFunc(decode[corev1.Pod](pod.installed()).Status.Conditions, func(c corev1.PodCondition) bool {
			return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
		})
	})
}
