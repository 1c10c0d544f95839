package judge

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/lifecycle/lifecycle/internal/judge/remedy/edit"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/text/prose"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// lifetime tells when a name existed.
func lifetime(rel *index.Release, ref record.Ref) string {
	var spans []string
	for _, o := range rel.Objects.AllNamed(ref) {
		from, to := "before the run", "the end"
		if !o.Created.At.IsZero() {
			from = offset(rel.Start, o.Created.At)
		}
		if !o.End().IsZero() {
			to = offset(rel.Start, o.End())
		}
		spans = append(spans, "from "+from+" to "+to)
	}
	if len(spans) == 0 {
		return ref.String() + " never existed"
	}
	return ref.String() + " existed " + prose.ShortList(spans)
}

// waitedUntil is the last moment at which something could have come in time for a hook.
func waitedUntil(rel *index.Release, h *index.HookRun) time.Time {
	if !h.Succeeded || !rel.Environment.Traits.RunsHooks {
		return h.Phase.End
	}
	until := h.Start
	for _, c := range h.Containers() {
		if c.Started.After(until) {
			until = c.Started
		}
	}
	return until
}

// absenceFault explains why an object was not there for a hook. Those of the
// others that were not there either get the same fix.
func absenceFault(rel *index.Release, h *index.HookRun, ref record.Ref, others []record.Ref) *fault {
	f := hookFault(rel, h)
	f.prove(h.Start, "%s created; %s", h.Ref, lifetime(rel, ref))
	for _, b := range h.Obstacles() {
		if strings.Contains(b.Message, ref.Name) {
			f.prove(b.At, "%s: %s", b.Reason, prose.Brief(b.Message))
			break
		}
	}
	explainAbsence(rel, f, h, ref)
	var also []string
	for _, other := range others {
		// An account of the hook's own gets rights of its own, as its denials show them.
		ownAccount := kube.KindOf(ref) == kube.ServiceAccount && mustStayOrdinary(rel, ref) && f.Code == "not-a-hook"
		if other != ref && rel.Manifests.Get(other) != nil && !rel.Objects.Existed(other, h.Start, h.Start) {
			also = append(also, other.String())
			alike := hookFault(rel, h)
			if explainAbsence(rel, alike, h, other); !ownAccount && alike.Code != "deleted" {
				f.change(alike.changes...)
			}
		}
	}
	if len(also) > 0 {
		f.advice += " Do the same for " + prose.List(also, "and") + "."
	}
	return f
}

func explainAbsence(rel *index.Release, f *fault, h *index.HookRun, ref record.Ref) {
	hook, m := h.Manifest.Hook, rel.Manifests.Get(ref)
	for _, candidate := range rel.Manifests.Named(ref) {
		if candidate.Hook.On(h.Event) {
			m = candidate
		}
	}
	t, events := template(rel, m), prose.List(hook.Events, "and")
	switch {
	case m == nil:
		f.is("not-created", "It needs %s, which the chart does not create.", ref)
		if elsewhere := renderedElsewhere(rel, ref); elsewhere != nil {
			f.is("other-namespace", "It needs %s, which the chart puts in another namespace.", ref)
			f.suspect(rel.Manifests.InstalledRef(elsewhere), namespaceMissing, namespaceWrong)
			f.suspect(h.Ref, namespaceMissing, namespaceWrong)
			f.remedy(template(rel, elsewhere).Place(-1), "Set metadata.namespace to %s on both.", namespaceValue(rel))
			return
		}
		if len(rel.Objects.AllNamed(ref)) > 0 {
			f.Message = fmt.Sprintf("It needs %s, which did not exist when it ran.", ref)
		} else if kube.KindOf(ref) != kube.ServiceAccount { // no chart waits for an operator to make its hook's account
			f.awaited = &ref
		}
		own := template(rel, h.Manifest)
		f.remedy(own.Place(own.Find(strings.TrimPrefix(ref.Name, rel.Name))), "Correct the name, or add %s as a %s hook with a weight below %d.", ref, events, hook.Weight)
		// With another account in the chart that nothing uses, the name is more likely a slip.
		unused := func(m *record.Manifest) bool { return len(rel.UsedBy()[rel.Manifests.InstalledRef(m)]) == 0 }
		if line := own.FindOnly("serviceAccountName:"); kube.KindOf(ref) == kube.ServiceAccount && line >= 0 && f.Code == "not-created" && !slices.ContainsFunc(rel.Manifests.OfKind(kube.ServiceAccount), unused) {
			f.changes = nil
			f.change(own.Prepend(edit.Object{Name: own.Value(line), Namespace: cmp.Or(own.WrittenNamespace(), namespaceValue(rel)), Serves: hook}.AsAccount()))
		}
	case m.Hook == nil:
		when := "is never created if the install fails early"
		switch {
		case h.Event == "pre-install", h.Event == "pre-upgrade":
			when = "Helm creates only after the " + h.Event + " hooks"
		case h.Event == "post-delete":
			when = "Helm deletes before the post-delete hooks"
		case len(rel.Objects.AllNamed(ref)) > 0:
			when = "was deleted before the hook ran"
		}
		f.is("not-a-hook", "It needs %s, an ordinary object, which %s.", ref, when)
		adviseOnOrdinary(rel, f, h, m)
	case !m.Hook.On(h.Event):
		f.is("other-event", "It needs %s, which is %s and did not exist at %s.", ref, about(m), h.Event)
		f.remedy(t.Annotate(kube.HookAnnotation, strings.Join(append(slices.Clone(m.Hook.Events), h.Event), ",")), "Make %s a %s hook too.", ref, h.Event)
	case kube.CompareHooks(m.Hook.Weight, m.Name, hook.Weight, h.Manifest.Name) > 0:
		f.is("created-later", "It needs %s, which Helm would create only after it: hooks go by weight, then by name.", ref)
		f.state("%s has weight %d, and %s has weight %d", h.Ref, hook.Weight, ref, m.Hook.Weight)
		f.remedy(t.Annotate(kube.WeightAnnotation, fmt.Sprintf(`"%d"`, hook.Weight-1)), "Give %s a lower weight than the hook that needs it.", ref)
	default:
		f.is("deleted", "It needs %s, which had been deleted.", ref)
		if o := rel.Objects.Latest(ref); o != nil {
			f.prove(o.End(), "%s deleted %s", who(rel, o.Deleted.By), ref)
		}
		f.remedy(t.Place(-1), "Keep whatever deletes %s from running before this hook has ended.", ref)
	}
}

// mustStayOrdinary reports whether an object must not become a hook: the upgrade to such a chart deletes it.
func mustStayOrdinary(rel *index.Release, ref record.Ref) bool {
	m := rel.Manifests.Get(ref)
	return rel.WorkloadUsing(ref) != nil || m != nil && m.UsedWithOtherValues || kube.KindOf(ref) == kube.Secret
}

// adviseOnOrdinary says how a hook gets an ordinary object that does not exist at its event.
func adviseOnOrdinary(rel *index.Release, f *fault, h *index.HookRun, m *record.Manifest) {
	hook, ref, t := h.Manifest.Hook, rel.Manifests.InstalledRef(m), template(rel, m)
	events := prose.List(hook.Events, "and")
	switch {
	case kube.KindOf(ref) == kube.PVC:
		f.remedy(edit.Change{}, "Run the hook while the PVC exists: at post-install, post-upgrade or pre-delete.")
	case mustStayOrdinary(rel, ref):
		reason := "An upgrade would delete " + ref.String() + " if it became a hook"
		if workload := rel.WorkloadUsing(ref); workload != nil {
			reason = workload.String() + " uses " + ref.String() + " too"
		} else if m.UsedWithOtherValues {
			reason = "With other values a workload uses " + ref.String() + " too"
		}
		f.remedy(t.Place(-1), "%s, so give the hook a copy of its own: a %s hook with a weight below %d.", reason, events, hook.Weight)
		giveCopy(rel, f, h, m)
	default:
		f.remedy(t.MakeHook(hook), "Make %s a %s hook that comes before it.", ref, events)
	}
}

// podReferences are the keys with which a pod names an object of a kind.
var podReferences = map[schema.GroupKind][]string{
	kube.ServiceAccount: {"serviceAccountName", "serviceAccount"},
	kube.ConfigMap:      {"configMap", "configMapRef", "configMapKeyRef"},
	kube.Secret:         {"secretName", "secret", "secretRef", "secretKeyRef", "imagePullSecrets"},
}

// giveCopy has a hook use a copy of an ordinary object that is a hook itself.
func giveCopy(rel *index.Release, f *fault, h *index.HookRun, m *record.Manifest) {
	own, suffix := template(rel, h.Manifest), "-"+h.Event
	lines := own.References(m.Name, podReferences[kube.KindOf(m.Ref)]...)
	copied := template(rel, m).CopyAsHook(suffix, h.Manifest.Hook)
	if _, ok := copied.Edit(); !ok || len(lines) == 0 {
		return
	}
	for _, line := range lines {
		f.change(own.Affix(line, "", suffix))
	}
	if f.change(copied); kube.KindOf(m.Ref) == kube.Secret {
		f.Withheld = "a copy of a Secret may get other generated values than the original"
	}
}

func renderedElsewhere(rel *index.Release, ref record.Ref) *record.Manifest {
	for _, namespace := range []string{rel.Namespace, rel.ContextNamespace} {
		if m := rel.Manifests.Get(kube.RefTo(kube.KindOf(ref), namespace, ref.Name)); m != nil {
			return m
		}
	}
	return nil
}

// removalFault finds the first of some objects to be deleted under a hook's live pod.
func removalFault(rel *index.Release, h *index.HookRun, refs []record.Ref) *fault {
	// When the harness cuts a wait short, Helm cleans up sooner than it would have.
	if h.Phase.Stop != nil && !h.Phase.Staged || h.Phase.Staged && kube.HasDeadlineBeforeHelmTimeout(h.Manifest) {
		return nil
	}
	for _, ref := range refs {
		for _, o := range rel.Objects.AllNamed(ref) {
			at := o.End()
			if at.Before(h.Start) || at.After(h.Phase.End) {
				continue
			}
			for _, pod := range h.Pods {
				if pod.AliveAt(at) && !harmlessRemoval(rel, h, o, pod) {
					return removedUnder(rel, h, o, pod)
				}
			}
		}
	}
	return nil
}

func harmlessRemoval(rel *index.Release, h *index.HookRun, o, pod *index.Object) bool {
	if o.Deleted.By.User == record.UserInstaller {
		// Helm cleans up after a hook that succeeded only once it has seen that.
		return h.Phase.Error == "" && !h.Phase.Staged
	}
	return h.Succeeded && !slices.ContainsFunc(pod.Requests, func(r *record.Request) bool {
		return r.At.After(o.End()) && r.Code == 401
	})
}

func removedUnder(rel *index.Release, h *index.HookRun, o, pod *index.Object) *fault {
	f := hookFault(rel, h).is("deleted", "%s deleted %s while the hook's pod was still alive.", who(rel, o.Deleted.By), o.Ref)
	f.Where.UID = o.UID
	f.prove(o.End(), "%s deleted %s", who(rel, o.Deleted.By), o.Ref)
	f.state("%s", lifetime(rel, o.Ref))
	f.state("%s, and had not finished by %s", lifetime(rel, pod.Ref), offset(rel.Start, o.End()))
	if o.Deleted.By.User != record.UserInstaller {
		f.remedy(edit.Change{}, "Leave %s to Helm, with the hook-succeeded delete policy, or delete it as the very last step.", o.Ref)
		return f
	}
	f.is("removed-on-timeout", "When it outlasts Helm's timeout, Helm deletes %s and leaves the hook running without it.", o.Ref)
	f.aftermath = true
	f.suspect(h.Ref, installFailed, uninstallFailed)
	t := template(rel, h.Manifest)
	f.remedy(t.AddPolicy("hook-failed"), "Have Helm remove the hook along with what it needs. If it must finish even then, make it a pre-delete hook on ordinary objects.")
	if h.Phase.Staged { // that holds for nearly every hook, and takes a slow cluster to matter
		f.Severity = Warning
		change := t.Nest(t.Path("spec"), "activeDeadlineSeconds: 240")
		if lines := t.Children(t.Path("spec"), "activeDeadlineSeconds"); len(lines) > 0 && !t.Conditional(lines[0]) {
			change = t.SetValue(lines[0], "240")
		}
		f.remedy(change, "Give it a deadline, `activeDeadlineSeconds`, below Helm's timeout of 300 s. It then fails in the open, and does not run on without its rights.")
	}
	return f
}
