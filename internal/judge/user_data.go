package judge

import (
	"slices"
	"strings"
	"time"

	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// container returns the CRD or Namespace of the release's own that an object is under, or nil.
func container(rel *index.Release, o *index.Object) *index.Object {
	for _, ref := range []record.Ref{rel.Kinds.CRDOf(o.Ref), kube.RefTo(kube.Namespace, "", o.Namespace)} {
		if holder := rel.Objects.Latest(ref); holder != nil && rel.Owns(holder) {
			return holder
		}
	}
	return nil
}

// isUserData reports whether harm to a bystander is told as the loss of its CRD or Namespace.
// A hook that only empties one of those means to, so that is a warning.
func isUserData(rel *index.Release, o *index.Object, f *fault) bool {
	holder := container(rel, o)
	if o.Party != record.PartyBystander || holder == nil {
		return false
	}
	f.Severity = Warning
	return !holder.End().IsZero()
}

// userDataFaults finds the CRDs and Namespaces that went with the release, unless a graver finding tells of one.
func userDataFaults(rel *index.Release, start time.Time, told []*fault) (found []*fault) {
	for _, o := range slices.Concat(rel.Objects.OfKind(kube.CRD), rel.Objects.OfKind(kube.Namespace)) {
		if !rel.Owns(o) || !o.End().After(start) || !rel.IsActor(o.Deleted.By) || !rel.Environment.Traits.HonoursKeep || o.IsHook() && o.Created.At.After(start) ||
			slices.ContainsFunc(told, func(f *fault) bool { return container(rel, rel.Objects.ByUID(f.Where.UID)) == o }) {
			continue
		}
		f := newFault(rel, o.Ref).is("takes-user-data", "The uninstall deletes this Namespace, and with it everything that users have put there.")
		if o.Is(kube.CRD) {
			f.Message = "The uninstall deletes this CRD, and with it every such object that users have made, in every namespace."
		}
		f.Severity, f.Where.UID = Warning, o.UID
		f.prove(o.End(), "%s deleted it", who(rel, o.Deleted.By))
		for _, lost := range rel.Objects.All {
			if lost.Party == record.PartyBystander && !lost.End().IsZero() && container(rel, lost) == o {
				f.prove(lost.End(), "a user's %s went with it", lost.Ref)
			}
		}
		if pod := rel.Objects.Pod(o.Deleted.By.Pod); pod != nil {
			f.remedy(template(rel, pod.OriginManifest()).Place(-1), "Have %s delete it only if the values ask for that.", pod.AuthoredRef())
		} else {
			f.remedy(template(rel, o.Manifest).Annotate(kube.KeepAnnotation, "keep"), "Give it the keep policy, `%s: keep`.", kube.KeepAnnotation)
		}
		found = append(found, f)
	}
	return found
}

// foreignNamespaces finds the hooks that try to delete a Namespace which nothing here made.
func foreignNamespaces(rel *index.Release) (found []*fault) {
	for _, h := range rel.Hooks {
		for _, r := range h.Requests() {
			target := rel.Kinds.Target(r)
			if r.Verb != "delete" || r.Code != 404 || kube.KindOf(target) != kube.Namespace || rel.Manifests.Get(target) != nil || len(rel.Objects.AllNamed(target)) > 0 {
				continue
			}
			f := hookFault(rel, h).is("foreign-namespace", "It deletes %s, which nothing in the release makes. Wherever that exists it is someone else's, and goes with all that is in it.", target)
			f.Severity = Warning
			f.prove(r.At, "404 %s", requestText(r))
			t := template(rel, h.Manifest)
			f.remedy(t.Place(t.Find(strings.TrimPrefix(r.Name, rel.Name))), "Delete only the release's own objects, and leave %s alone.", templated(rel, r.Name))
			found = append(found, f)
		}
	}
	return found
}
