package assert

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/lifecycle/lifecycle/pkg/record"
)

// lifetime tells when a name existed.
func (v *view) lifetime(ref record.Ref) string {
	var spans []string
	for _, o := range v.lives[ref] {
		from, to := "before the run", "the end"
		if !o.Created.At.IsZero() {
			from = v.offset(o.Created.At)
		}
		if !o.end().IsZero() {
			to = v.offset(o.end())
		}
		spans = append(spans, "from "+from+" to "+to)
	}
	if len(spans) == 0 {
		return ref.String() + " never existed"
	}
	return ref.String() + " existed " + some(spans)
}

// waitedUntil is the last moment at which something could have come in time for a hook.
func (v *view) waitedUntil(h *hookRun) time.Time {
	if !h.succeeded || !v.usesHelm() {
		return h.phase.End
	}
	until := h.start
	for _, c := range v.hookContainers(h) {
		if c.Started.After(until) {
			until = c.Started
		}
	}
	return until
}

// absenceFault explains why an object was not there for a hook. Those of the
// others that were not there either get the same fix.
func (v *view) absenceFault(h *hookRun, ref record.Ref, others []record.Ref) *fault {
	f := v.hookFault(h, "")
	v.prove(f, h.start, "%s created; %s", h.ref, v.lifetime(ref))
	for _, b := range v.hookObstacles(h) {
		if strings.Contains(b.message, ref.Name) {
			v.prove(f, b.at, "%s: %s", b.reason, brief(b.message))
			break
		}
	}
	var also []string
	for _, other := range others {
		if other != ref && v.manifest(other) != nil && !v.existed(other, h.start, h.start) {
			also = append(also, other.String())
		}
	}
	v.explainAbsence(f, h, ref)
	if len(also) > 0 {
		f.addToFix(" Do the same for " + list(also, "and") + ".")
	}
	return f
}

func (v *view) explainAbsence(f *fault, h *hookRun, ref record.Ref) {
	hook, m := h.manifest.Hook, v.manifest(ref)
	for _, candidate := range v.manifests[ref] {
		if candidate.Hook.On(h.event) {
			m = candidate
		}
	}
	t, events := v.template(m), list(hook.Events, "and")
	switch {
	case m == nil:
		f.Message = fmt.Sprintf("It needs %s, which the chart does not create.", ref)
		if elsewhere := v.renderedElsewhere(ref); elsewhere != nil {
			f.Message = fmt.Sprintf("It needs %s, which the chart puts in another namespace.", ref)
			f.suspect(v.landed(elsewhere), namespaceMissing, namespaceWrong)
			f.suspect(h.ref, namespaceMissing, namespaceWrong)
			f.remedy(v.template(elsewhere).place(-1), "Set metadata.namespace to %s on both.", v.namespaceValue())
			return
		}
		if len(v.lives[ref]) > 0 {
			f.Message = fmt.Sprintf("It needs %s, which did not exist when it ran.", ref)
		} else if kindOf(ref) != accountKind { // no chart waits for an operator to make its hook's account
			f.awaited = &ref
		}
		own := v.template(h.manifest)
		f.remedy(own.place(own.find(strings.TrimPrefix(ref.Name, v.Release.Name))), "Correct the name, or add %s as a %s hook with a weight below %d.", ref, events, hook.Weight)
	case m.Hook == nil:
		when := "is never created if the install fails early"
		switch {
		case h.event == "pre-install", h.event == "pre-upgrade":
			when = "Helm creates only after the " + h.event + " hooks"
		case h.event == "post-delete":
			when = "Helm deletes before the post-delete hooks"
		case len(v.lives[ref]) > 0:
			when = "was deleted before the hook ran"
		}
		f.Message = fmt.Sprintf("It needs %s, an ordinary object, which %s.", ref, when)
		if workload := v.workloadUsing(ref); workload != nil {
			f.remedy(t.place(-1), "%s uses %s too, so give the hook a copy of its own: a %s hook with a weight below %d.", workload.Ref, ref, events, hook.Weight)
		} else if kindOf(ref) == claimKind {
			f.remedy(edit{}, "Run the hook while the claim exists: at post-install, post-upgrade or pre-delete.")
		} else {
			f.remedy(t.makeHook(hook), "Make %s a %s hook that comes before it.", ref, events)
		}
	case !m.Hook.On(h.event):
		f.Message = fmt.Sprintf("It needs %s, which is %s and did not exist at %s.", ref, about(m), h.event)
		f.remedy(t.annotate(hookAnnotation, strings.Join(append(slices.Clone(m.Hook.Events), h.event), ",")), "Make %s a %s hook too.", ref, h.event)
	case m.Hook.Weight >= hook.Weight && (m.Hook.Weight > hook.Weight || m.Name >= h.manifest.Name):
		f.Message = fmt.Sprintf("It needs %s, which Helm would create only after it: hooks go by weight, then by name.", ref)
		f.state("%s has weight %d, and %s has weight %d", h.ref, hook.Weight, ref, m.Hook.Weight)
		f.remedy(t.annotate(weightAnnotation, fmt.Sprintf(`"%d"`, hook.Weight-1)), "Give %s a lower weight than the hook that needs it.", ref)
	default:
		f.Message = fmt.Sprintf("It needs %s, which had been deleted.", ref)
		if o := v.latest(ref); o != nil {
			v.prove(f, o.end(), "%s deleted %s", v.who(o.Deleted.By), ref)
		}
		f.remedy(t.place(-1), "Keep whatever deletes %s from running before this hook has ended.", ref)
	}
}

func (v *view) renderedElsewhere(ref record.Ref) *record.Manifest {
	for _, namespace := range []string{v.Release.Namespace, v.Release.ContextNamespace} {
		if m := v.manifest(refTo(kindOf(ref), namespace, ref.Name)); m != nil {
			return m
		}
	}
	return nil
}

// removalFault finds the first of some objects to be deleted under a hook's live pod.
func (v *view) removalFault(h *hookRun, refs []record.Ref) *fault {
	// When the harness cuts a wait short, Helm cleans up sooner than it would have.
	if h.phase.Stop != nil && !h.phase.Staged {
		return nil
	}
	for _, ref := range refs {
		for _, o := range v.lives[ref] {
			at := o.end()
			if at.Before(h.start) || at.After(h.phase.End) {
				continue
			}
			for _, pod := range h.pods {
				if v.aliveAt(pod, at) && !v.harmlessRemoval(h, o, pod) {
					return v.removedUnder(h, o, pod)
				}
			}
		}
	}
	return nil
}

func (v *view) harmlessRemoval(h *hookRun, o, pod *object) bool {
	if o.Deleted.By.User == record.UserInstaller {
		// Helm cleans up after a hook that succeeded only once it has seen that.
		return h.phase.Error == "" && !h.phase.Staged
	}
	return h.succeeded && !slices.ContainsFunc(v.requests[pod.UID], func(r *record.Request) bool {
		return r.At.After(o.end()) && r.Code == 401
	})
}

func (v *view) removedUnder(h *hookRun, o, pod *object) *fault {
	f := v.hookFault(h, "%s deleted %s while the hook's pod was still alive.", v.who(o.Deleted.By), o.Ref)
	f.Where.UID = o.UID
	v.prove(f, o.end(), "%s deleted %s", v.who(o.Deleted.By), o.Ref)
	f.state("%s", v.lifetime(o.Ref))
	f.state("%s, and had not finished by %s", v.lifetime(pod.Ref), v.offset(o.end()))
	if o.Deleted.By.User != record.UserInstaller {
		f.remedy(edit{}, "Leave %s to Helm, with the hook-succeeded delete policy, or delete it as the very last step.", o.Ref)
		return f
	}
	f.Message = fmt.Sprintf("When it outlasts Helm's timeout, Helm deletes %s and leaves the hook running without it.", o.Ref)
	f.aftermath = true
	f.suspect(h.ref, installFailed, uninstallFailed)
	f.remedy(v.template(h.manifest).addPolicy("hook-failed"),
		"Have Helm remove the hook along with what it needs. If it must finish even then, make it a pre-delete hook on ordinary objects.")
	return f
}
