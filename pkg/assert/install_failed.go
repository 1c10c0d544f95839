package assert

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/lifecycle/lifecycle/internal/edit"
	"github.com/lifecycle/lifecycle/internal/index"
	"github.com/lifecycle/lifecycle/internal/kube"
	"github.com/lifecycle/lifecycle/internal/prose"
	"github.com/lifecycle/lifecycle/pkg/record"
)

const installFailed = "install-failed"

var _ = define(definition{
	name:    installFailed,
	summary: "The install or the upgrade failed or timed out.",
	doc: `The installer returned an error, or the release never became ready. The finding gives the cause that was observed rather than "timed out": the hook that failed, the object that was refused, or the pod that crashes or cannot start. The uninstall still runs, and is judged.

Not a fault: a failure of the cluster or the network, such as a registry that cannot be reached or too few nodes for the chart's requests and spreading rules. That makes the run inconclusive.

To fix it, correct the cause, which often has a finding of its own just above. If the chart needs values, CRDs or another chart, give them in the scenario's "values" and "requires".`,
	run: func(rel *index.Release) []*fault { return phaseFaults(rel, record.PhaseInstall, record.PhaseUpgrade) },
})

// unreadyFault finds the workload or claim that an install waited for in vain.
func unreadyFault(rel *index.Release, p *record.Phase) *fault {
	var candidates []*index.Object
	for _, o := range rel.Objects.All {
		stopped := p.Stop != nil && p.Stop.Object.Kind == o.Kind && p.Stop.Object.Name == o.Name
		if stopped && rel.Owns(o) || p.Stop == nil && o.Manifest != nil && o.Manifest.Hook == nil && unready(o) {
			candidates = append(candidates, o)
		}
	}
	if len(candidates) == 0 {
		return nil
	}
	slices.SortStableFunc(candidates, func(a, b *index.Object) int { return kube.CompareRefs(a.Ref, b.Ref) })
	o := candidates[0]
	f := newFault(rel, o.AuthoredRef())
	f.Where.UID = o.UID
	cause, fix := "it never became ready", "Find what it waits for. If it is only slow, raise --timeout."
	if obstacles := o.Obstacles(); len(obstacles) > 0 {
		b := obstacles[len(obstacles)-1]
		if image, troubled := o.ImageTrouble(); troubled {
			b = image
		}
		f.prove(b.At, "%s: %s", b.Reason, prose.Brief(b.Message))
		cause, fix = "it cannot run: "+prose.Clause(b.Message), "Give it what it lacks, in the chart or with the scenario's \"values\" and \"requires\"."
		f.awaited = rel.NeverMade(o)
	}
	for _, pod := range o.Pods() {
		if crashes := pod.Crashes(); len(crashes) > 0 {
			c := crashes[0]
			f.Where.Container, f.Where.Line = c.Number, c.LastWords()
			f.prove(c.Finished, "container %s exited %d%s", c.Name, c.ExitCode, times(len(crashes)))
			if f.Where.Line > 0 {
				f.state("it said: %s", gist(c.Log[f.Where.Line-1].Text))
			}
			cause, fix = "its container "+c.Name+" keeps crashing", "Fix what makes it crash."
			break
		}
	}
	for _, other := range candidates[1:min(len(candidates), 4)] {
		f.state("%s was not ready either", other.Ref)
	}
	f.is("not-ready", "The %s failed because %s.", p.Name, cause)
	f.suspectTrouble(f.Object)
	f.remedy(edit.Change{}, "%s", fix)
	return f
}

// unready goes by the state before the uninstall.
func unready(o *index.Object) bool {
	if o.Is(kube.Claim) {
		return kube.Decode[corev1.PersistentVolumeClaim](o.Installed()).Status.Phase == corev1.ClaimPending
	}
	if !kube.IsWorkload(o.Ref) || o.Kind == "CronJob" || kube.RunsToEnd(o.Ref) && o.Succeeded() {
		return false
	}
	pods := o.Pods()
	if len(pods) == 0 {
		replicas := kube.Decode[struct{ Spec struct{ Replicas *int } }](o.State).Spec.Replicas
		return o.Kind != "DaemonSet" && (replicas == nil || *replicas > 0)
	}
	return slices.ContainsFunc(pods, func(pod *index.Object) bool { return !kube.Ready(kube.Decode[corev1.Pod](pod.Installed())) })
}
