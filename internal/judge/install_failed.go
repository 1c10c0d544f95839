package judge

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/lifecycle/lifecycle/internal/judge/remedy/edit"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/text/prose"
	"github.com/lifecycle/lifecycle/pkg/record"
)

const installFailed = "install-failed"

var _ = define(definition{
	name:    installFailed,
	summary: "The install, the upgrade or the rollback failed or timed out.",
	doc: `The installer returned an error, or the release never became ready. The finding gives the cause that was observed rather than "timed out": the hook that failed, the object that was refused, or the pod that crashes or cannot start. The uninstall still runs, and is judged.

Not a fault: a failure of the cluster or the network, such as a registry that cannot be reached or too few nodes for the chart's requests and spreading rules. That makes the run inconclusive.

To fix it, correct the cause, which often has a finding of its own just above. If the chart needs values, CRDs or another chart, give them in the scenario's "values" and "requires".`,
	run: func(rel *index.Release) []*fault {
		return phaseFaults(rel, record.PhaseInstall, record.PhaseUpgrade, record.PhaseRollback)
	},
})

// unreadyFault finds the workload or claim that an install waited for in vain.
func unreadyFault(rel *index.Release, p *record.Phase) *fault {
	var candidates []*index.Object
	for _, o := range rel.Objects.All {
		stopped := p.Stop != nil && p.Stop.Object.Kind == o.Kind && p.Stop.Object.Name == o.Name
		// Helm 4 names what it waited for, which may be of any kind.
		named := p.Stop == nil && strings.Contains(p.Error, fmt.Sprintf("resource %s/%s/%s not ready", o.Kind, o.Namespace, o.Name))
		if (stopped || named) && rel.Owns(o) || p.Stop == nil && o.Manifest != nil && o.Manifest.Hook == nil && unready(o) {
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
	if o.EndedBy(p.End) && !rel.IsActor(o.Deleted.By) {
		f.prove(o.End(), "%s deleted it", who(rel, o.Deleted.By))
		cause, fix = "it was deleted while the installer waited for it", "Give it what it needs to stay, such as the ServiceAccount of a token Secret, in the chart or with the scenario's \"objects\"."
	} else if o.Is(kube.Job) && !o.Succeeded() {
		cause = "it never came to its end"
		for _, pod := range o.Pods() {
			if i := slices.IndexFunc(pod.Requests, func(r *record.Request) bool {
				target := rel.Kinds.Target(r)
				return rel.HasStandInCRD(target) || r.Verb == "get" && r.Code == http.StatusNotFound && len(rel.Objects.AllNamed(target)) == 0
			}); i >= 0 {
				f.awaited = new(rel.Kinds.Target(pod.Requests[i])) // an operator that is not here may be what it waits for
			}
		}
	}
	if obstacles := o.Obstacles(); len(obstacles) > 0 {
		b := obstacles[len(obstacles)-1]
		if image, troubled := o.ImageObstacle(); troubled {
			b = image
		}
		f.prove(b.At, "%s: %s", b.Reason, prose.Brief(b.Message))
		cause, fix = "it cannot run: "+prose.Clause(b.Message), "Give it what it lacks, in the chart or with the scenario's \"values\" and \"requires\"."
	}
	for _, pod := range o.Pods() {
		if crashes := pod.Crashes(); len(crashes) > 0 {
			f.proveCrash(crashes)
			cause, fix = "its container "+crashes[0].Name+" keeps crashing", "Fix what makes it crash."
			break
		}
	}
	for _, other := range candidates[1:min(len(candidates), 4)] {
		f.state("%s was not ready either", other.Ref)
	}
	f.is("not-ready", "The %s failed because %s.", p.Name, cause)
	f.suspectTrouble(f.Object)
	f.remedy(edit.Change{}, "%s", fix)
	if f.Where.Container == 0 {
		nameWant(rel, f, o)
	}
	return f
}

func (f *fault) proveCrash(crashes []index.Container) {
	c := crashes[0]
	f.Where.Container, f.Where.Line = c.Number, c.FailureLine()
	f.prove(c.Finished, "container %s exited %d%s", c.Name, c.ExitCode, times(len(crashes)))
	if f.Where.Line > 0 {
		f.state("it said: %s", gist(c.Log[f.Where.Line-1].Text))
	}
}

// nameWant says which account, Secret, ConfigMap or claim a workload could not start without, if any.
func nameWant(rel *index.Release, f *fault, o *index.Object) {
	t := template(rel, o.OriginManifest())
	if wanted := rel.MissingDependency(o); wanted != nil {
		if kube.KindOf(*wanted) != kube.ServiceAccount {
			f.awaited = wanted
		}
		f.Message += fmt.Sprintf(" It needs %s, which nothing creates.", wanted)
		f.remedy(t.Place(t.Find(strings.TrimPrefix(wanted.Name, rel.Name))),
			"Correct the name, or add %s to the chart. If it is the user's to make, give it in the scenario's \"requires\".", wanted)
		return
	}
	phase := rel.PhaseAt(o.Created.At)
	if o.PodSpec() == nil || phase == nil {
		return
	}
	for _, n := range append(kube.PodDependencies(o.Namespace, o.PodSpec()), kube.Dependency{Ref: o.ServiceAccount()}) {
		// A hook is made too late for a workload, or is gone again by then.
		if m := rel.Manifests.Get(n.Ref); m != nil && m.Hook != nil && !n.Optional && !n.PullSecret && !rel.Objects.Existed(n.Ref, o.Created.At, phase.End) {
			f.Message += fmt.Sprintf(" It needs %s, which is %s and did not exist then.", n.Ref, about(m))
			makeOrdinary(rel, f, m, "Make "+n.String()+" an ordinary object.")
		}
	}
}

// unready goes by the state before the uninstall.
func unready(o *index.Object) bool {
	if o.Is(kube.PVC) {
		return kube.Decode[corev1.PersistentVolumeClaim](o.InstalledState()).Status.Phase == corev1.ClaimPending
	}
	if !kube.IsWorkload(o.Ref) || o.Kind == "CronJob" || kube.IsJobOrPod(o.Ref) && o.Succeeded() {
		return false
	}
	pods := o.Pods()
	if len(pods) == 0 {
		replicas := kube.Decode[struct{ Spec struct{ Replicas *int } }](o.State).Spec.Replicas
		return o.Kind != "DaemonSet" && (replicas == nil || *replicas > 0)
	}
	return slices.ContainsFunc(pods, func(pod *index.Object) bool { return !kube.PodReady(kube.Decode[corev1.Pod](pod.InstalledState())) })
}
