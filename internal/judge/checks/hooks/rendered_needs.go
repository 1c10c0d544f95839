package hooks

import (
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/lifecycle/lifecycle/internal/judge/analysis"
	"github.com/lifecycle/lifecycle/internal/judge/describe"
	"github.com/lifecycle/lifecycle/internal/judge/finding"
	"github.com/lifecycle/lifecycle/internal/judge/remedy"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// This file finds what a hook will lack from the manifests alone, by the order in which Helm creates and deletes objects.

// helmEvents are the hook events in the order in which they come in the life of a release.
var helmEvents = []string{
	"pre-install", "post-install", "pre-upgrade", "post-upgrade", "pre-rollback", "post-rollback", "pre-delete", "post-delete",
}

// plannedHook is a hook's Job or Pod at one of its events.
type plannedHook struct {
	rel *index.Release
	*index.HookRun
}

// eachUnobservedHook calls inspect for each hook and event of which only the manifests tell: those of a mere render, and those
// that a lifecycle simulated.
func eachUnobservedHook(rel *index.Release, inspect func(plannedHook) *finding.Draft) []*finding.Draft {
	if traits := rel.Environment.Traits; !traits.RunsHooks || traits.AppliesWithoutHelm {
		return nil
	}
	var drafts []*finding.Draft
	for _, hook := range rel.Hooks {
		if analysis.WasSimulated(hook) && !hook.ReallyRan() {
			drafts = append(drafts, inspect(plannedHook{rel, hook}))
		}
	}
	if !rel.IsOnlyRendered() {
		return drafts
	}
	for _, m := range rel.Manifests.All {
		for _, event := range helmEvents {
			if m.Hook.On(event) && kube.IsJobOrPod(m.Ref) && !isTurnedOff(rel, event) {
				run := &index.HookRun{Ref: rel.Manifests.InstalledRef(m), Manifest: m, Spec: kube.PodSpec(m.Ref, m.Body), Event: event}
				drafts = append(drafts, inspect(plannedHook{rel, run}))
			}
		}
	}
	return drafts
}

func isTurnedOff(rel *index.Release, event string) bool {
	if strings.HasSuffix(event, "-delete") {
		return rel.UninstallHooksOff
	}
	return rel.InstallHooksOff
}

// isMistimed reports whether the chart renders an object, but not so that it exists when the hook runs.
func (h plannedHook) isMistimed(ref record.Ref) bool {
	manifests := h.rel.Manifests.Named(ref)
	return len(manifests) > 0 && !slices.ContainsFunc(manifests, h.finds)
}

// finds reports whether the object of a manifest exists when the hook runs.
func (h plannedHook) finds(m *record.Manifest) bool {
	if m.Hook == nil {
		_, isKept := kube.Metadata(m.Body).Annotations[kube.KeepAnnotation]
		return h.Event != "pre-install" && (h.Event != "post-delete" || isKept)
	}
	if m.Hook.On(h.Event) && kube.CompareHooks(m.Hook.Weight, m.Name, h.Manifest.Hook.Weight, h.Manifest.Name) <= 0 {
		return true
	}
	earlierEvents := helmEvents[:max(0, slices.Index(helmEvents, h.Event))]
	return m.Hook.On(earlierEvents...) && !slices.Contains(m.Hook.DeletePolicies, kube.HookSucceeded)
}

// absenceDraft returns the draft for an object that the hook needs and will not find.
func (h plannedHook) absenceDraft(missing record.Ref) *finding.Draft {
	draft := finding.ForManifest(h.rel, h.Manifest)
	draft.Detail = h.rel.PortableRef(missing).String()
	draft.Related = []record.Ref{missing}
	absent := newAbsence(h.rel, h.HookRun, missing)
	switch {
	case absent.manifest == nil:
		draft.AddFact("with the scenario's own values the chart renders %s, and with these it does not", missing)
	case absent.isOrdinary():
		draft.AddFact("%s has no hook annotation, and %s runs at %s", missing, h.Ref, h.Event)
	default:
		draft.AddFact("%s is %s, and %s runs at %s", missing, describe.Hook(absent.manifest), h.Ref, h.Event)
	}
	absent.explain(draft)
	return draft
}

// lacks returns the draft for an object that the hook's pod cannot start without, or nil if the object will be there.
func (h plannedHook) lacks(needed record.Ref) *finding.Draft {
	if h.isMistimed(needed) {
		return h.absenceDraft(needed)
	}
	if h.rel.Manifests.Get(needed) != nil || !h.rel.WasRemoved(needed) {
		return nil
	}
	// If the workloads still name it too, whoever turns it off is meant to bring their own.
	if h.rel.WorkloadUsing(needed) != nil && len(h.rel.Settings.OfKind(record.SettingFilled)) == 0 {
		return nil
	}
	draft := h.absenceDraft(needed)
	draft.Awaited = nil
	draft.Advise("Give the hook the same condition and the same name for %s as the template that creates it.", needed)
	draft.Propose(remedy.ShowName(h.Manifest, needed.Name))
	return draft
}

// removedGrant returns a note if a variant turns off every permission of a hook that runs kubectl, or else nil.
func (h plannedHook) removedGrant() *finding.Draft {
	for i := range h.rel.Removed {
		m := &h.rel.Removed[i]
		namesAccount := func(subject rbacv1.Subject) bool { return subject.Name == h.ServiceAccount().Name }
		isGrant := kube.IsBinding(m.Ref) && slices.ContainsFunc(kube.Decode[rbacv1.RoleBinding](m.Body).Subjects, namesAccount)
		if isGrant && h.rel.Script(h.Manifest).Says("kubectl") {
			draft := h.absenceDraft(h.rel.Manifests.InstalledRef(m))
			draft.Awaited = nil
			draft.Severity = finding.Note
			return draft.Advise("Tell those who bring their own roles which permissions the hook needs.")
		}
	}
	return nil
}

// unobservedDependency returns the draft for a ConfigMap, Secret or PVC that a hook will lack, or nil.
func unobservedDependency(h plannedHook) *finding.Draft {
	if !h.rel.IsOnlyRendered() { // a lifecycle shows it, even of a simulated hook
		return nil
	}
	for _, dependency := range kube.PodDependencies(h.Ref.Namespace, h.Spec) {
		if dependency.Optional {
			continue
		}
		if draft := h.lacks(dependency.Ref); draft != nil {
			return draft
		}
	}
	return nil
}

// unobservedIdentity returns the draft for a ServiceAccount, role or binding that a hook will lack, or nil.
func unobservedIdentity(h plannedHook) *finding.Draft {
	if h.rel.IsOnlyRendered() {
		if draft := h.lacks(h.ServiceAccount()); draft != nil {
			return draft
		}
	}
	if mounts := h.Spec.AutomountServiceAccountToken; mounts != nil && !*mounts {
		return nil
	}
	grants := slices.DeleteFunc(slices.Clone(h.rel.RBAC().ByServiceAccount[h.ServiceAccount()]), onlyAdmitsPods)
	if len(grants) == 0 {
		return h.removedGrant()
	}
	late := slices.DeleteFunc(slices.Clone(grants), func(grant *index.Grant) bool { return !h.missesGrant(grant) })
	// A grant that some other user of the ServiceAccount gets in time may be meant only for that one.
	// So may one that the hook itself gets at another event, if it has other permissions now.
	hasOthers := len(late) < len(grants)
	forThisHook := slices.IndexFunc(late, func(grant *index.Grant) bool {
		return !h.servesAnother(grant) && (!hasOthers || !h.getsAtSomeEvent(h.Manifest, grant))
	})
	if forThisHook < 0 && hasOthers {
		return nil
	}
	draft := h.grantDraft(late[max(0, forThisHook)])
	if forThisHook < 0 && !h.rel.Script(h.Manifest).Says("kubectl") {
		draft.Severity = finding.Warning
		draft.AddFact("only a warning, since the hook did not run, and may need no permission: it has none at all")
	}
	return draft
}

func (h plannedHook) missesGrant(grant *index.Grant) bool {
	return h.isMistimed(grant.Role) || h.isMistimed(grant.Binding)
}

// onlyAdmitsPods reports whether a grant gives nothing but the use of a pod security policy, which few clusters ask for.
func onlyAdmitsPods(grant *index.Grant) bool {
	allowsRequests := func(rule rbacv1.PolicyRule) bool { return !slices.Equal(rule.Verbs, []string{"use"}) }
	return len(grant.Rules) > 0 && !slices.ContainsFunc(grant.Rules, allowsRequests)
}

// servesAnother reports whether a workload, or a hook at any event, has a grant through the hook's ServiceAccount.
func (h plannedHook) servesAnother(grant *index.Grant) bool {
	return slices.ContainsFunc(h.rel.UsedBy()[h.ServiceAccount()], func(user *record.Manifest) bool {
		return user.Hook == nil || user != h.Manifest && h.getsAtSomeEvent(user, grant)
	})
}

func (h plannedHook) getsAtSomeEvent(hook *record.Manifest, grant *index.Grant) bool {
	return slices.ContainsFunc(hook.Hook.Events, func(event string) bool {
		return !plannedHook{h.rel, &index.HookRun{Manifest: hook, Event: event}}.missesGrant(grant)
	})
}

// grantDraft returns the draft for a role or a binding that the hook will not find. Its fix covers both.
func (h plannedHook) grantDraft(grant *index.Grant) *finding.Draft {
	missing := slices.DeleteFunc([]record.Ref{grant.Role, grant.Binding}, func(ref record.Ref) bool { return !h.isMistimed(ref) })
	draft := h.absenceDraft(missing[0])
	draft.Presumed = true
	for _, other := range missing[1:] {
		draft.Propose(h.absenceDraft(other).Proposals()...)
		draft.AddAdvice("Do the same for %s.", other)
	}
	return draft
}
