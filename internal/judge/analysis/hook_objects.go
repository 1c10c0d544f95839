package analysis

import (
	"slices"

	"github.com/lifecycle/lifecycle/internal/judge/describe"
	"github.com/lifecycle/lifecycle/internal/judge/finding"
	"github.com/lifecycle/lifecycle/internal/judge/remedy"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/sys/ordered"
	"github.com/lifecycle/lifecycle/internal/text/prose"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// OnlyServesHooks reports whether a hook object is of no use once the hooks of its events have run.
func OnlyServesHooks(rel *index.Release, m *record.Manifest) bool {
	if kube.IsJobOrPod(m.Ref) || !m.Hook.On("pre-install", "post-install", "pre-upgrade", "post-upgrade") {
		return true
	}
	users := rel.UsedBy()[rel.Manifests.InstalledRef(m)]
	if len(users) == 0 {
		// No pod refers to such a policy by name, so it is assumed to serve the Jobs that have the same hook events.
		isPodPolicy := prose.Mentions(m.Kind, "NetworkPolicy", "PodSecurityPolicy", "SecurityContextConstraints")
		hasSameEvents := func(hook *index.HookRun) bool { return slices.Equal(hook.Manifest.Hook.Events, m.Hook.Events) }
		return isPodPolicy && slices.ContainsFunc(rel.Hooks, hasSameEvents)
	}
	needsItAtOtherTimes := func(user *record.Manifest) bool {
		return user.Hook == nil || len(ordered.Without(user.Hook.Events, m.Hook.Events)) > 0
	}
	return !slices.ContainsFunc(users, needsItAtOtherTimes)
}

// AdoptionMigration says how a hook object becomes an ordinary object in the releases that are already installed.
const AdoptionMigration = "Helm refuses an upgrade in which it has become an ordinary object, unless it first gets the label " +
	"app.kubernetes.io/managed-by=Helm and the annotations meta.helm.sh/release-name and meta.helm.sh/release-namespace. " +
	"Users can add those, and so can a hook in an earlier version."

// ProposeOrdinaryObject proposes to remove an object's hook annotations. If the hook's object remains after an install, Helm
// would refuse to upgrade existing releases, so "lifecycle fix" does not write the edit.
func ProposeOrdinaryObject(draft *finding.Draft, hook *record.Manifest) {
	draft.Propose(remedy.MakeOrdinary(hook))
	if kube.OutlastsInstall(hook.Hook) {
		draft.AddAdvice(AdoptionMigration)
		draft.Withheld = "the releases that are already installed need a migration first"
	}
}

// MayHoldData reports whether objects of a kind can hold something that users would miss.
func MayHoldData(ref record.Ref) bool {
	kind := kube.KindOf(ref)
	return kube.HoldsData(kind) || kind == kube.Secret || kind == kube.ConfigMap
}

// AdviseOnLeftoverFromLastRun advises on a hook that cannot be created because the object from its previous execution still
// exists. The usual advice is to delete that object first. That would lose data if the object is a PVC, or has the keep policy
// and may hold data, so the advice is then to render the hook only if the object is absent.
func AdviseOnLeftoverFromLastRun(draft *finding.Draft, hook *record.Manifest) {
	kept := kube.Kept(kube.Metadata(hook.Body).Annotations)
	if kube.KindOf(hook.Ref) == kube.PVC || kept && MayHoldData(hook.Ref) {
		draft.Advise("Render it only if `lookup` does not find it. The %s policy would delete it with its data.",
			kube.BeforeHookCreation)
		draft.Propose(remedy.ShowAnnotation(hook, kube.HookAnnotation))
		return
	}
	draft.Advise("Have %s delete the old one first.", describe.Installer(draft.Release))
	draft.Propose(remedy.AddDeletePolicy(hook, kube.BeforeHookCreation))
}

// AdviseKeepingHookData says how a hook object can keep its data from one run of the hook to the next.
func AdviseKeepingHookData(draft *finding.Draft, hook *record.Manifest) {
	draft.Advise("The keep policy does not stop the next install from deleting a hook with its data, to create it anew. " +
		"Render it only if `lookup` does not find it. Or make it an ordinary object with the keep policy.")
	draft.AddAdvice(AdoptionMigration)
	draft.Propose(remedy.ShowAnnotation(hook, kube.HookAnnotation))
}
