package assert

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/pkg/record"
)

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
		if h.event == "pre-delete" && claim.Survived() && slices.Contains(h.pods, v.pod(claim.Deleted.By.Pod)) {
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

// clusterError reports whether an installer's error is the cluster's or the
// network's own. A webhook that cannot be called is the chart's.
func clusterError(text string) bool {
	return !strings.Contains(text, "webhook") && (networkError(text) || exhausted(text) || containsAny(text,
		"etcdserver:", "cluster unreachable", "client connection lost", "connection reset by peer", "unexpected EOF",
		"apiserver is shutting down", "Too many requests", "the server was unable to return a response in the time allotted"))
}
