package judge

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/internal/judge/remedy/edit"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/model/logline"
	"github.com/lifecycle/lifecycle/internal/text/prose"
	"github.com/lifecycle/lifecycle/pkg/record"
)

func phaseFaults(rel *index.Release, names ...record.PhaseName) []*fault {
	var found []*fault
	for i := range rel.Phases {
		p := &rel.Phases[i]
		if !slices.Contains(names, p.Name) || !index.PhaseFailed(p) || p.Start.Before(rel.Since) {
			continue
		}
		if install := rel.Phase(record.PhaseInstall); p.Name == record.PhaseUninstall && install != nil && install.Error != "" &&
			prose.Mentions(p.Error, "release: not found", "Release not loaded") {
			continue
		}
		f := explainPhase(rel, p)
		f.phase = p
		if p.Stop != nil && (len(f.Evidence) > 0 || strings.Contains(f.Message, prose.Clause(p.Stop.Cause))) {
			f.prove(p.End, "the wait was ended early, since it could not succeed")
		} else {
			f.prove(p.End, "the %s ended: %s", p.Name, prose.Brief(phaseError(p)))
		}
		if p.Name == record.PhaseUninstall && rel.UninstallBlocked() {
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
func explainPhase(rel *index.Release, p *record.Phase) *fault {
	if p.Unreadable.Kind != "" {
		return unreadableFault(rel, p)
	}
	// Where several hooks run at once, the one that the others are still beside is to blame.
	for _, h := range rel.Hooks {
		if h.Phase == p && rel.Environment.Traits.StartsHooksTogether && !h.Succeeded && (p.Stop != nil && p.Stop.Object.Name == h.Ref.Name || p.Stop == nil && len(h.Crashes()) > 0) {
			return hookPhaseFault(rel, p, h)
		}
	}
	for _, h := range slices.Backward(rel.Hooks) {
		// One that ended only after Helm's time was up is to blame all the same.
		late := prose.Mentions(p.Error, "timed out waiting for the condition") && h.Object != nil && !h.Object.EndedBy(p.End) && h == lastHookOf(rel, p)
		if h.Phase == p && (!h.Succeeded || late) && (rel.Environment.Traits.RunsHooks || p.Stop != nil && p.Stop.Object.Name == h.Ref.Name) {
			return hookPhaseFault(rel, p, h)
		}
	}
	for i := range rel.Requests {
		if r := &rel.Requests[i]; rel.IsRefusedInstall(r) && rel.PhaseAt(r.At) == p && r.Message != "" && strings.Contains(p.Error, strings.TrimSpace(r.Message)) {
			return refusalFault(rel, p, r)
		}
	}
	if p.Name == record.PhaseUninstall {
		f := newFault(rel, rel.Ref()).is("error", "The uninstall failed: %s.", prose.Clause(phaseError(p)))
		for _, s := range rel.Survivors()[index.StuckOnFinalizer] {
			f.suspect(s.Ref, stuckFinalizer)
		}
		f.remedy(edit.Change{}, "Correct what the installer's error names.")
		addRefusals(rel, f, p)
		return f
	}
	if p.Stop != nil || prose.Mentions(p.Error, "deadline", "timed out", "not ready") || saysNothing.MatchString(p.Error) {
		if f := unreadyFault(rel, p); f != nil {
			return f
		}
	}
	f := newFault(rel, rel.Ref()).is("error", "The %s failed: %s.", p.Name, prose.Clause(phaseError(p)))
	defer addRefusals(rel, f, p)
	if prose.Mentions(p.Error, "no matches for kind", "ensure CRDs are installed") {
		f.remedy(edit.Change{}, "Ship the CRD in the chart's crds/ folder, or install it first with the scenario's \"requires\".")
	} else {
		f.remedy(edit.Change{}, "Correct what the installer's error names.")
	}
	return f
}

func lastHookOf(rel *index.Release, p *record.Phase) (last *index.HookRun) {
	for _, h := range rel.Hooks {
		if h.Phase == p && !slices.ContainsFunc(h.Containers(), func(c index.Container) bool { return !c.Finished.IsZero() && c.Finished.Before(p.End) }) {
			last = h
		}
	}
	return last
}

// saysNothing matches an error that ends where its reason should be.
var saysNothing = regexp.MustCompile(`[:*]\s*$|^it gave no reason$|^failed to delete release`)

// addRefusals says what was seen where the installer's error does not: Helm 3 may say only "failed to delete release".
func addRefusals(rel *index.Release, f *fault, p *record.Phase) {
	for i := range rel.Requests {
		r := &rel.Requests[i]
		if r.By.User != record.UserInstaller || !rel.IsActor(r.By) || r.Code < 400 || r.Code == 404 || r.Code == 409 || rel.PhaseAt(r.At) != p {
			continue
		}
		f.prove(r.At, "%d %s: %s", r.Code, requestText(r), prose.Brief(r.Message))
		if r.Verb == "delete" && strings.Contains(r.Message, "failed calling webhook") {
			f.is("refused", "%s A webhook that fails closed could not be called, and so refused the deletion of %s.", f.Message, rel.Kinds.Target(r))
			f.remedy(edit.Change{}, "Exempt the release's own objects with an `objectSelector` on the webhook, or delete its configuration in a pre-delete hook.")
		} else if saysNothing.MatchString(p.Error) {
			f.is("refused", "%s The API server refused to %s: %s.", f.Message, requestText(r), prose.Clause(r.Message))
		}
		return
	}
	if saysNothing.MatchString(p.Error) {
		for _, e := range rel.Events {
			if e.Warning && rel.PhaseAt(e.At) == p && len(f.Evidence) < 3 {
				f.prove(e.At, "%s: %s: %s", e.Object, e.Reason, prose.Brief(e.Message))
			}
		}
	}
}

func hookPhaseFault(rel *index.Release, p *record.Phase, h *index.HookRun) *fault {
	cause := "was still running when the time was up"
	crashes, obstacles := h.Crashes(), h.Obstacles()
	switch {
	case len(crashes) > 0:
		cause = fmt.Sprintf("exited %d", crashes[0].ExitCode)
	case sidecarFault(rel, h) != nil && len(obstacles) == 0: // the same, whether or not the wait was ended early
	case p.Stop != nil:
		cause = "could not go on: " + prose.Clause(p.Stop.Cause)
	case len(obstacles) > 0:
		cause = "could not run: " + prose.Clause(obstacles[len(obstacles)-1].Message)
	}
	f := hookFault(rel, h).is("hook", "The %s failed because this hook %s.", p.Name, cause)
	f.suspect(h.Ref, hookFailed)
	f.suspectTrouble(h.Ref)
	if len(crashes) > 0 || len(obstacles) > 0 || p.Stop != nil {
		f.remedy(edit.Change{}, "Fix the hook.")
		return f
	}
	for _, c := range h.Containers() {
		if n := c.FailureLine(); n > 0 {
			f.prove(c.TimeOf(c.Log[n-1]), "container %s said: %s", c.Name, prose.Brief(c.Log[n-1].Text))
		}
	}
	// The usual deadlock: a claim cannot go while a pod mounts it, and the pods go only after this hook.
	for _, claim := range rel.Objects.OfKind(kube.PVC) {
		if h.Event == "pre-delete" && claim.Survived() && slices.Contains(h.Pods, rel.Objects.Pod(claim.Deleted.By.Pod)) {
			f.prove(claim.Deleted.At, "it deleted %s, which cannot go while the release's pods mount it", claim.Ref)
			t := template(rel, h.Manifest)
			f.remedy(t.Place(t.Annotation(kube.HookAnnotation)), "Make it a post-delete hook, or pass `--wait=false` to kubectl delete.")
			return f
		}
	}
	for _, o := range rel.Objects.All {
		if lateDeleter(rel, o) == h {
			f.prove(o.Deleted.At, "it deleted %s, whose finalizer nothing is left to release", o.Ref)
			moveToPreDelete(rel, f, h, o)
			return f
		}
	}
	f.remedy(edit.Change{}, "Find what it waits for. If it is only slow, raise --timeout.")
	return f
}

func refusalFault(rel *index.Release, p *record.Phase, r *record.Request) *fault {
	ref := rel.Kinds.Target(r)
	m := rel.Manifests.Get(ref)
	if m == nil {
		ref = rel.Ref()
	}
	f := newFault(rel, ref).is("refused", "The %s failed because the API server refused it: %s.", p.Name, prose.Clause(r.Message))
	f.prove(r.At, "%d %s", r.Code, requestText(r))
	f.suspect(ref, namespaceWrong)
	switch {
	case r.Code == 409 && m != nil && m.Hook != nil:
		f.Message = fmt.Sprintf("The %s failed because this hook is still there from its last run.", p.Name)
		f.remedy(template(rel, m).AddPolicy("before-hook-creation"), "Have Helm delete the old one first.")
	case strings.Contains(r.Message, "immutable") || strings.Contains(r.Message, "updates to statefulset spec"):
		f.remedy(edit.Change{}, "Keep that field the same from one revision and version to the next.")
		if t := template(rel, m); m != nil && rel.ChartVersion != "" && bytes.Contains((*kube.Decode[map[string]json.RawMessage](m.Body))["spec"], []byte(rel.ChartVersion)) {
			f.state("its spec holds the chart's version, %s", rel.ChartVersion)
			change := t.Place(t.Path("spec"))
			for _, line := range t.Block(t.Path("spec", "selector", "matchLabels")) {
				if t.Key(line) == "helm.sh/chart" || t.Key(line) == "chart" || strings.Contains(t.Value(line), ".Chart.Version") {
					change = t.Replace(line, line)
				}
			}
			f.remedy(change, "No later version can upgrade this one. Keep the chart's version, as in the label helm.sh/chart, out of selectors, "+
				"volumeClaimTemplates and a Job's template. Releases that have it must delete the object once, with --cascade=orphan.")
			f.Withheld = "the installed releases would have to delete the object once"
		}
	default:
		f.remedy(edit.Change{}, "Change the object so that it is admitted.")
	}
	return f
}

// clusterError reports whether an installer's error is the cluster's or the
// network's own. A webhook that cannot be called is the chart's.
func clusterError(text string) bool {
	return !strings.Contains(text, "webhook") && (logline.Network(text) || exhausted(text) || prose.Mentions(text,
		"etcdserver:", "cluster unreachable", "client connection lost", "connection reset by peer", "unexpected EOF",
		"apiserver is shutting down", "Too many requests", "the server was unable to return a response in the time allotted"))
}
