package assert

import (
	"slices"

	"github.com/lifecycle/lifecycle/pkg/record"
)

var leftoverCheck = definition{
	name:    leftover,
	summary: "Something that came from the release is still there after the uninstall.",
	doc: `Helm deletes only what it rendered. What the release's hooks and operators create at run time stays, unless it has an owner that goes. The finding gives the chain of origin, from the audit log and owner references rather than from labels.

Not a fault: Events, the root CA ConfigMap, the default account and the control plane's own objects. A leader-election lock is a warning, and so is a CRD, which is often left on purpose. What "cascade: orphan" leaves is a note.

To fix it, give the object an owner reference to something in the release, render it in the chart, or delete it in a post-delete hook.`,
	run: eachSurvivor(leftover, func(v *view, s *survivor, f *fault) {
		_, lock := s.meta.Annotations["control-plane.alpha.kubernetes.io/leader"]
		switch {
		case s.Link == record.LinkOwner && v.Release.Cascade == "orphan":
			f.Severity, f.Message = Note, "It stays because the scenario uninstalls with cascade: orphan."
			f.remedy(edit{}, "Nothing, if that is meant.")
			return
		case kindOf(s.Ref) == leaseKind || lock:
			f.Severity, f.Message = Warning, "It is a leader-election lock that nothing removes."
		case kindOf(s.Ref) == crdKind && s.manifest == nil:
			f.Severity, f.Message = Warning, "It is a CRD that was made at run time, and nothing removes it."
		case s.manifest != nil:
			f.Message = "It is part of the release, but the uninstall did not delete it."
			f.suspect(v.releaseRef(), uninstallFailed)
		case s.Party == record.PartyUser:
			f.Message = "The scenario says that the uninstall removes it, but nothing did."
		case s.Link == record.LinkCreator && s.parent != nil:
			f.Message = v.written(s.parent).String() + " made it at run time, so Helm does not know of it."
		default:
			f.Message = "It was made at run time, so Helm does not know of it."
		}
		if len(s.meta.OwnerReferences) > 0 {
			owner := s.meta.OwnerReferences[0]
			f.state("it is owned by %s/%s", owner.Kind, owner.Name)
		}
		if v.suspectCleaners(f, s.object) || v.missedBySelector(f, s.object) {
			return
		}
		if slices.ContainsFunc(v.lives[s.Ref], func(o *object) bool { return o.Deleted.By.Pod != "" }) {
			f.state("%s", v.lifetime(s.Ref))
			f.remedy(edit{}, "It was deleted and made again. Delete it in a `post-delete` hook, once its maker has stopped.")
			return
		}
		f.remedy(edit{}, "%s, or give it an owner in the release.", v.deleteAdvice(s.Ref, "post-delete"))
	}),
}
