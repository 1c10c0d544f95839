package judge

import (
	"slices"

	"github.com/lifecycle/lifecycle/internal/judge/remedy/edit"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/pkg/record"
)

const leftover = "leftover"

var _ = define(definition{
	name:    leftover,
	summary: "Something that came from the release is still there after the uninstall.",
	doc: `Helm deletes only what it rendered. What the release's hooks and operators create at run time stays, unless it has an owner that goes. The finding gives the chain of origin, from the audit log and owner references rather than from labels.

Not a fault: Events, the root CA ConfigMap, the default account and the control plane's own objects. A leader-election lock is a warning, and so is a CRD, which is often left on purpose. What "cascade: orphan" leaves is a note.

To fix it, give the object an owner reference to something in the release, render it in the chart, or delete it in a post-delete hook.`,
	run: eachSurvivor(index.NeverDeleted, func(rel *index.Release, s *index.Survivor, f *fault) {
		switch {
		case s.Link == record.LinkOwner && rel.Cascade == "orphan":
			f.is("orphaned", "It stays because the scenario uninstalls with cascade: orphan.").Severity = Note
			f.remedy(edit.Change{}, "Nothing, if that is meant.")
			return
		case isLock(s.Object):
			f.is("lock", "It is a leader-election lock that nothing removes.").Severity = Warning
		case s.Is(kube.CRD) && s.Manifest == nil:
			f.is("crd", "It is a CRD that was made at run time, and nothing removes it.").Severity = Warning
		case s.Manifest != nil:
			f.is("rendered", "It is part of the release, but the uninstall did not delete it.")
			if f.suspect(rel.Ref(), uninstallFailed); index.PhaseFailed(rel.Phase(record.PhaseUninstall)) {
				f.remedy(edit.Change{}, "Fix what made the uninstall fail.")
				return
			}
		case s.Party == record.PartyUser:
			f.is("after-install", "The scenario says that the uninstall removes it, but nothing did.")
		case s.Link == record.LinkCreator && s.ParentObject != nil:
			f.is("run-time", "%s made it at run time, so Helm does not know of it.", s.ParentObject.AuthoredRef())
		default:
			f.is("run-time", "It was made at run time, so Helm does not know of it.")
		}
		if len(s.Meta.OwnerReferences) > 0 {
			owner := s.Meta.OwnerReferences[0]
			f.state("it is owned by %s/%s", owner.Kind, owner.Name)
		}
		if suspectCleaners(rel, f, s.Object) || missedBySelector(rel, f, s.Object) {
			return
		}
		if slices.ContainsFunc(rel.Objects.AllNamed(s.Ref), func(o *index.Object) bool { return o.Deleted.By.Pod != "" }) {
			f.state("%s", lifetime(rel, s.Ref))
			f.remedy(edit.Change{}, "It was deleted and made again. Delete it in a `post-delete` hook, once its maker has stopped.")
			return
		}
		f.remedy(cleanupHook(rel, s.Object), "%s, or give it an owner in the release.", deleteAdvice(rel, s.Ref))
		if rel.HoldsData(s.Object) {
			f.destroys("To keep what it holds, say that it stays with an \"allow\" entry.")
		}
	}),
})
