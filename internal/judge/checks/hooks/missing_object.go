package hooks

import (
	"cmp"
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/internal/judge/analysis"
	"github.com/lifecycle/lifecycle/internal/judge/describe"
	"github.com/lifecycle/lifecycle/internal/judge/finding"
	"github.com/lifecycle/lifecycle/internal/judge/remedy"
	"github.com/lifecycle/lifecycle/internal/model/catalog"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/text/prose"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// missingObject returns the draft for an object that did not exist when a hook needed it. If any of the related objects, such
// as the roles of a ServiceAccount, did not exist either, the fix covers them too.
func missingObject(rel *index.Release, hook *index.HookRun, missing record.Ref, related []record.Ref) *finding.Draft {
	draft := finding.ForHook(rel, hook)
	draft.Detail = rel.PortableRef(missing).String()
	draft.AddEvent(hook.Start, "%s created; %s", hook.Ref, describe.Lifetime(rel, missing))
	for _, obstacle := range hook.Obstacles() {
		if strings.Contains(obstacle.Message, missing.Name) {
			analysis.AddObstacle(draft, obstacle)
			break
		}
	}
	main := newAbsence(rel, hook, missing)
	main.explain(draft)

	// A hook that gets its own copy of a ServiceAccount gets its own roles too, once its denials show which it needs.
	getsOwnServiceAccount := kube.KindOf(missing) == kube.ServiceAccount && main.isOrdinary() && main.mustStayOrdinary()
	var alsoMissing []string
	for _, other := range related {
		if other == missing || rel.Manifests.Get(other) == nil || rel.Objects.Existed(other, hook.Start, hook.Start) {
			continue
		}
		alsoMissing = append(alsoMissing, other.String())
		similar := finding.ForHook(rel, hook)
		newAbsence(rel, hook, other).explain(similar)
		if !getsOwnServiceAccount && similar.Code != codeDeleted {
			draft.Propose(similar.Proposals()...)
		}
	}
	if len(alsoMissing) > 0 {
		draft.AddAdvice("Do the same for %s.", prose.List(alsoMissing, "and"))
	}
	return draft
}

// codeDeleted is the code for an object that the chart provides in time, and that something deleted.
const codeDeleted = "deleted"

// absence is an object that did not exist when a hook needed it.
type absence struct {
	rel     *index.Release
	hook    *index.HookRun
	missing record.Ref
	// manifest is that of the missing object, or nil if the chart does not render it.
	manifest *record.Manifest
}

func newAbsence(rel *index.Release, hook *index.HookRun, missing record.Ref) absence {
	a := absence{rel: rel, hook: hook, missing: missing, manifest: rel.Manifests.Get(missing)}
	// A chart may render one name several times, for different events.
	for _, m := range rel.Manifests.Named(missing) {
		if m.Hook.On(hook.Event) {
			a.manifest = m
		}
	}
	return a
}

func (a absence) isOrdinary() bool { return a.manifest != nil && a.manifest.Hook == nil }

// mustStayOrdinary reports whether the object must not be turned into a hook. Helm deletes an object in the upgrade that makes
// it a hook, which does harm if a workload uses the object or if it is a Secret.
func (a absence) mustStayOrdinary() bool {
	return a.rel.WorkloadUsing(a.missing) != nil || a.manifest.UsedWithOtherValues || kube.KindOf(a.missing) == kube.Secret
}

// events lists the events of the hook that needs the object, as in "pre-install and pre-upgrade".
func (a absence) events() string { return prose.List(a.hook.Manifest.Hook.Events, "and") }

func (a absence) weight() int { return a.hook.Manifest.Hook.Weight }

// explain gives a draft the message and the advice for the reason why the object did not exist.
func (a absence) explain(draft *finding.Draft) {
	m := a.manifest
	switch {
	case m == nil:
		a.explainNotRendered(draft)
	case m.Hook == nil:
		draft.Describe("not-a-hook", "It needs %s, an ordinary object, which %s.", a.missing, a.whyOrdinaryIsAbsent())
		a.adviseOnOrdinary(draft)
	case !m.Hook.On(a.hook.Event):
		draft.Describe("other-event", "It needs %s, which is %s and did not exist at %s.", a.missing, describe.Hook(m), a.hook.Event)
		draft.Advise("Make %s a %s hook too.", a.missing, a.hook.Event)
		draft.Propose(remedy.SetHookEvents(m, append(slices.Clone(m.Hook.Events), a.hook.Event)))
	case kube.CompareHooks(m.Hook.Weight, m.Name, a.weight(), a.hook.Manifest.Name) > 0:
		draft.Describe("created-later", "It needs %s, which %s would create only after it: hooks go by weight, then by name.",
			a.missing, describe.Installer(a.rel))
		draft.AddFact("%s has weight %d, and %s has weight %d", a.hook.Ref, a.weight(), a.missing, m.Hook.Weight)
		draft.Advise("Give %s a lower weight than the hook that needs it.", a.missing).Propose(remedy.SetHookWeight(m, a.weight()-1))
	default:
		draft.Describe(codeDeleted, "It needs %s, which had been deleted.", a.missing)
		if deleted := a.rel.Objects.Latest(a.missing); deleted != nil {
			draft.AddOtherDeletion(deleted)
		}
		draft.Advise("Keep whatever deletes %s from running before this hook has ended.", a.missing).Propose(remedy.ShowObject(m))
	}
}

// explainNotRendered gives a draft the message and the advice for an object that the chart does not render in the hook's
// namespace.
func (a absence) explainNotRendered(draft *finding.Draft) {
	if elsewhere := a.renderedElsewhere(); elsewhere != nil {
		draft.Describe("other-namespace", "It needs %s, which the chart puts in another namespace.", a.missing)
		draft.Suspect(a.rel.Manifests.InstalledRef(elsewhere), catalog.UnsetNamespace, catalog.WrongNamespace)
		draft.Suspect(a.hook.Ref, catalog.UnsetNamespace, catalog.WrongNamespace)
		draft.Advise("Set metadata.namespace to %s on both.", remedy.ReleaseNamespace(a.rel)).Propose(remedy.ShowObject(elsewhere))
		return
	}
	isServiceAccount := kube.KindOf(a.missing) == kube.ServiceAccount
	if len(a.rel.Objects.AllNamed(a.missing)) > 0 {
		draft.Describe("not-created", "It needs %s, which did not exist when it ran.", a.missing)
	} else {
		draft.Describe("not-created", "It needs %s, which the chart does not create.", a.missing)
		// No chart waits for an operator to create the ServiceAccount of its own hook.
		if !isServiceAccount {
			draft.Awaited = &a.missing
		}
	}
	draft.Advise("Correct the name, or add %s as a %s hook with a weight below %d.", a.missing, a.events(), a.weight())
	if draft.Awaited != nil {
		draft.AddAdvice("If it is the user's to create, add `%s` to .lifecycle.yaml.", analysis.EntryThatCreates(a.rel, a.missing))
		analysis.NoteIfUsersToCreate(a.rel, draft, a.missing)
	}

	// If the chart has a ServiceAccount that nothing uses, the hook's name for it is more likely a typo.
	isUnused := func(m *record.Manifest) bool { return len(a.rel.UsedBy()[a.rel.Manifests.InstalledRef(m)]) == 0 }
	mayBeTypo := slices.ContainsFunc(a.rel.Manifests.OfKind(kube.ServiceAccount), isUnused)
	if add := remedy.AddServiceAccount(a.hook.Manifest); isServiceAccount && !mayBeTypo && remedy.CanEdit(a.rel, add) {
		draft.Propose(add)
	} else {
		draft.Propose(remedy.ShowName(a.hook.Manifest, a.missing.Name))
	}
}

// renderedElsewhere returns a manifest of the missing object's kind and name in the release's namespace or in that of the
// kubeconfig's context, or nil.
func (a absence) renderedElsewhere() *record.Manifest {
	in := func(namespace string) *record.Manifest {
		return a.rel.Manifests.Get(kube.RefTo(kube.KindOf(a.missing), namespace, a.missing.Name))
	}
	return cmp.Or(in(a.rel.Namespace), in(a.rel.ContextNamespace))
}

// whyOrdinaryIsAbsent says why an ordinary object did not exist at the hook's event, in words that follow "which".
func (a absence) whyOrdinaryIsAbsent() string {
	switch event := a.hook.Event; {
	case event == "pre-install" || event == "pre-upgrade":
		return describe.Installer(a.rel) + " creates only after the " + event + " hooks"
	case event == "post-delete":
		return describe.Installer(a.rel) + " deletes before the post-delete hooks"
	case len(a.rel.Objects.AllNamed(a.missing)) > 0:
		return "was deleted before the hook ran"
	}
	return "is never created if the install fails early"
}

// adviseOnOrdinary says how the hook can get an ordinary object that does not exist at its event.
func (a absence) adviseOnOrdinary(draft *finding.Draft) {
	if kube.KindOf(a.missing) == kube.PVC {
		draft.Advise("Run the hook while the PVC exists: at post-install, post-upgrade or pre-delete.")
		return
	}
	if !a.mustStayOrdinary() {
		draft.Advise("Make %s a %s hook that comes before it.", a.missing, a.events())
		draft.Propose(remedy.MakeHook(a.manifest, a.hook.Manifest.Hook))
		return
	}
	reason := "An upgrade would delete " + a.missing.String() + " if it became a hook"
	if workload := a.rel.WorkloadUsing(a.missing); workload != nil {
		reason = workload.String() + " uses " + a.missing.String() + " too"
	} else if a.manifest.UsedWithOtherValues {
		reason = "With other values a workload uses " + a.missing.String() + " too"
	}
	draft.Advise("%s, so give the hook a copy of its own: a %s hook with a weight below %d.", reason, a.events(), a.weight())
	giveCopy := remedy.GiveHookACopy(a.hook.Manifest, a.manifest, "-"+a.hook.Event)
	draft.Propose(remedy.ShowObject(a.manifest), giveCopy)
	if kube.KindOf(a.missing) == kube.Secret && remedy.CanEdit(a.rel, giveCopy) {
		draft.Withheld = "a copy of a Secret may get other generated values than the original"
	}
}
