package observe

import (
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// blindSpots lists the resources that could not be watched. Where the release
// has objects of such a kind, nothing can be said about them.
func (s *Session) blindSpots(r *record.Recording) []record.Gap {
	needed := map[schema.GroupKind]bool{kube.Pod: true}
	for _, m := range r.Release.Manifests {
		needed[kube.KindOf(m.Ref)] = true
	}
	o := s.observer
	o.mu.Lock()
	defer o.mu.Unlock()
	found := map[record.Gap][]string{}
	note := func(message string, blocking bool, name string) {
		gap := record.Gap{Kind: record.GapUnwatched, Message: message, Blocking: blocking}
		found[gap] = append(found[gap], name)
	}
	for name, w := range o.watchers {
		switch here := w.troubleIn(r.Release.Namespace); {
		case apierrors.IsForbidden(here):
			note("the credentials may not list and watch", needed[w.GroupKind()], name.String())
		case apierrors.IsNotFound(here): // its CRD is just going
		case here != nil:
			note(fmt.Sprintf("the watch failed (%v) for", here), needed[w.GroupKind()], name.String())
		case w.troubleIn("") != nil:
			note("outside the release's namespaces, the credentials may not list and watch", false, name.String())
		case s.expired[name] && needed[w.GroupKind()]:
			note("a watch expired and was resumed, so a short life may have been missed among", false, name.String())
		}
	}
	for version, err := range o.undiscovered {
		note(fmt.Sprintf("discovery failed (%v), so nothing was watched in", err), false, version.String())
	}
	var gaps []record.Gap
	for gap, names := range found {
		gap.Message += " " + enumerate(names)
		gaps = append(gaps, gap)
	}
	slices.SortFunc(gaps, func(a, b record.Gap) int { return strings.Compare(a.Message, b.Message) })
	return gaps
}

// unexplained lists the survivors that may be the release's, though no chain of origin shows it.
func (s *Session) unexplained(v *View, r *record.Recording) []record.Gap {
	install := r.Phase(record.PhaseInstall)
	if install == nil {
		return nil
	}
	var unknown, byRequired []*Object
	for _, o := range v.Objects {
		switch {
		case o.Baseline || !o.Survived() || !s.owns(o.Namespace) || o.Created.At.Before(install.Start):
		case !o.FromLifecycle() && !s.observer.audited && len(o.Owners()) == 0:
			unknown = append(unknown, o)
		case o.Party == record.PartyRequired && o.Link == record.LinkCreator && !o.Is(kube.Lease):
			byRequired = append(byRequired, o)
		}
	}
	var gaps []record.Gap
	if len(unknown) > 0 {
		gaps = append(gaps, record.Gap{Kind: record.GapOrigin, Object: RefIfSingle(unknown), Message: "appeared in the release's namespace and stayed, and without an audit log the creator is unknown: " + Names(unknown)})
	}
	if len(byRequired) > 0 {
		gaps = append(gaps, record.Gap{Kind: record.GapOrigin, Object: RefIfSingle(byRequired), Message: `created by a pod from "requires" without an owner, and stayed: ` + Names(byRequired)})
	}
	return gaps
}

// enumerate lists names in order, or the first few of many.
func enumerate(names []string) string {
	const most = 8
	slices.Sort(names)
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}

// Names lists objects, or the first few of many.
func Names(objects []*Object) string {
	var names []string
	for _, o := range objects {
		names = append(names, o.String())
	}
	return enumerate(slices.Compact(slices.Sorted(slices.Values(names))))
}

// RefIfSingle returns the object that a gap about these is about, or nothing if they are several.
func RefIfSingle(objects []*Object) record.Ref {
	if len(objects) != 1 {
		return record.Ref{}
	}
	return objects[0].Ref
}
