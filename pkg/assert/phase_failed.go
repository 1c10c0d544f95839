package assert

import (
	"fmt"
	"slices"
	"strings"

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

var uninstallFailedCheck = definition{
	name:    uninstallFailed,
	summary: "The uninstall failed or timed out.",
	doc: `The installer returned an error while it removed the release, most often because a delete hook failed. After a failed pre-delete hook nothing is removed; those objects are counted here and not reported one by one.

Not a fault: a failure of the cluster or the network, which makes the run inconclusive, and "release not found" after an install that never began.

To fix it, mend the cause, which often has a finding of its own just above. A hook needs the "before-hook-creation" delete policy to be run a second time.`,
	run: func(v *view) []*fault { return v.phaseFaults(record.PhaseUninstall) },
}

func (v *view) phaseFaults(names ...record.PhaseName) []*fault {
	var found []*fault
	for i := range v.Phases {
		p := &v.Phases[i]
		if !slices.Contains(names, p.Name) || !failed(p) || p.Start.Before(v.since) {
			continue
		}
		if install := v.Phase(record.PhaseInstall); p.Name == record.PhaseUninstall && install != nil && install.Error != "" &&
			containsAny(p.Error, "release: not found", "Release not loaded") {
			continue
		}
		f := v.explainPhase(p)
		f.phase = p
		if p.Stop != nil && (len(f.Evidence) > 0 || strings.Contains(f.Message, clause(p.Stop.Cause))) {
			v.prove(f, p.End, "the wait was ended early, since it could not succeed")
		} else {
			v.prove(f, p.End, "the %s ended: %s", p.Name, brief(phaseError(p)))
		}
		if p.Name == record.PhaseUninstall && v.uninstallBlocked() {
			f.Message += " Nothing was removed."
		}
		found = append(found, f)
	}
	return found
}

func phaseError(p *record.Phase) string {
	if p.Stop != nil {
		return "stopped early, since " + p.Stop.Object.String() + " could not go on: " + p.Stop.Cause
	}
	return p.Error
}

// explainPhase finds the object that a phase failed on.
func (v *view) explainPhase(p *record.Phase) *fault {
	for _, h := range slices.Backward(v.hooks) {
		if h.phase == p && !h.succeeded && (v.usesHelm() || p.Stop != nil && p.Stop.Object.Name == h.ref.Name) {
			return v.hookPhaseFault(p, h)
		}
	}
	for i := range v.Requests {
		if r := &v.Requests[i]; refusedWrite(r) && v.phaseAt(r.At) == p && r.Message != "" && strings.Contains(p.Error, strings.TrimSpace(r.Message)) {
			return v.refusalFault(p, r)
		}
	}
	if p.Name == record.PhaseUninstall {
		f := v.newFault(v.releaseRef(), "The uninstall failed: %s.", clause(phaseError(p)))
		for _, s := range v.survivors()[stuckFinalizer] {
			f.suspect(s.Ref, stuckFinalizer)
		}
		f.remedy(edit{}, "Mend what the installer's error names.")
		return f
	}
	if p.Stop != nil || containsAny(p.Error, "deadline", "timed out", "not ready") {
		if f := v.unreadyFault(p); f != nil {
			return f
		}
	}
	f := v.newFault(v.releaseRef(), "The %s failed: %s.", p.Name, clause(phaseError(p)))
	if containsAny(p.Error, "no matches for kind", "ensure CRDs are installed") {
		f.remedy(edit{}, "Ship the CRD in the chart's crds/ folder, or install it first with the scenario's \"requires\".")
	} else {
		f.remedy(edit{}, "Mend what the installer's error names.")
	}
	return f
}

func (v *view) hookPhaseFault(p *record.Phase, h *hookRun) *fault {
	cause := "was still running when the time was up"
	crashes, obstacles := v.hookCrashes(h), v.hookObstacles(h)
	switch {
	case len(crashes) > 0:
		cause = fmt.Sprintf("exited %d", crashes[0].ExitCode)
	case p.Stop != nil:
		cause = "could not go on: " + clause(p.Stop.Cause)
	case len(obstacles) > 0:
		cause = "could not run: " + clause(obstacles[len(obstacles)-1].message)
	}
	f := v.hookFault(h, "The %s failed because this hook %s.", p.Name, cause)
	f.suspect(h.ref, hookFailed)
	f.suspectTrouble(h.ref)
	if len(crashes) > 0 || len(obstacles) > 0 || p.Stop != nil {
		f.remedy(edit{}, "Mend the hook.")
		return f
	}
	for _, c := range v.hookContainers(h) {
		if n := lastWords(c.Container); n > 0 {
			v.prove(f, lineTime(c.Container, c.Log[n-1]), "container %s said: %s", c.Name, brief(c.Log[n-1].Text))
		}
	}
	// The usual deadlock: a claim cannot go while a pod mounts it, and the pods go only after this hook.
	for _, claim := range v.byKind[claimKind] {
		if h.event == "pre-delete" && claim.Survived() && slices.Contains(h.pods, v.byUID[claim.Deleted.By.Pod]) {
			v.prove(f, claim.Deleted.At, "it deleted %s, which cannot go while the release's pods mount it", claim.Ref)
			t := v.template(h.manifest)
			f.remedy(t.place(t.annotation(hookAnnotation)), "Make it a post-delete hook, or pass `--wait=false` to kubectl delete.")
			return f
		}
	}
	f.remedy(edit{}, "Find what it waits for. If it is only slow, raise --timeout.")
	return f
}

func (v *view) refusalFault(p *record.Phase, r *record.Request) *fault {
	ref := v.target(r)
	m := v.manifest(ref)
	if m == nil {
		ref = v.releaseRef()
	}
	f := v.newFault(ref, "The %s failed because the API server refused it: %s.", p.Name, clause(r.Message))
	v.prove(f, r.At, "%d %s", r.Code, requestText(r))
	f.suspect(ref, namespaceWrong)
	switch {
	case r.Code == 409 && m != nil && m.Hook != nil:
		f.Message = fmt.Sprintf("The %s failed because this hook is still there from its last run.", p.Name)
		f.remedy(v.template(m).addPolicy("before-hook-creation"), "Have Helm delete the old one first.")
	case strings.Contains(r.Message, "immutable") || strings.Contains(r.Message, "updates to statefulset spec"):
		f.remedy(edit{}, "Keep that field the same from one revision and version to the next.")
	default:
		f.remedy(edit{}, "Change the object so that it is admitted.")
	}
	return f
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

// uninstallBlocked reports whether the uninstall failed before it removed anything.
func (v *view) uninstallBlocked() bool {
	p := v.Phase(record.PhaseUninstall)
	return p == nil || failed(p) && !slices.ContainsFunc(v.objects, func(o *object) bool {
		return o.manifest != nil && o.manifest.Hook == nil && o.Deleted.By.User == record.UserInstaller && o.Deleted.At.After(p.Start)
	}) && !slices.ContainsFunc(v.hooks, func(h *hookRun) bool { return h.event == "post-delete" })
}

// clusterError reports whether an installer's error is the cluster's or the
// network's own. A webhook that cannot be called is the chart's.
func clusterError(text string) bool {
	return !strings.Contains(text, "webhook") && (networkError(text) || containsAny(text,
		"etcdserver:", "cluster unreachable", "client connection lost", "connection reset by peer", "unexpected EOF",
		"apiserver is shutting down", "no space left on device", "Too many requests", "the server was unable to return a response in the time allotted"))
}
