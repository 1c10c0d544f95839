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

// unwatchedGaps returns the gaps for the resources that could not be watched. A gap makes
// the run inconclusive if the release has objects of that kind.
func (s *Session) unwatchedGaps(r *record.Recording) []record.Gap {
	usedByRelease := map[schema.GroupKind]bool{kube.Pod: true}
	for _, m := range r.Release.Manifests {
		usedByRelease[kube.KindOf(m.Ref)] = true
	}
	o := s.observer
	o.mu.Lock()
	defer o.mu.Unlock()
	// Resources with the same problem share a gap.
	resourcesByGap := map[record.Gap][]string{}
	add := func(message string, blocking bool, resource string) {
		gap := record.Gap{Kind: record.GapUnwatched, Message: message, Blocking: blocking}
		resourcesByGap[gap] = append(resourcesByGap[gap], resource)
	}
	for resource, w := range o.watchers {
		isUsed := usedByRelease[w.GroupKind()]
		switch err := w.errorIn(r.Release.Namespace); {
		case apierrors.IsForbidden(err):
			add("the credentials may not list and watch", isUsed, resource.String())
		case apierrors.IsNotFound(err): // its CRD is being deleted
		case err != nil:
			add(fmt.Sprintf("the watch failed (%v) for", err), isUsed, resource.String())
		case w.errorIn("") != nil:
			add("outside the release's namespaces, the credentials may not list and watch", false, resource.String())
		case s.expiredWatches[resource] && isUsed:
			add("a watch expired and was resumed, so a short life may have been missed among", false, resource.String())
		}
	}
	for version, err := range o.undiscovered {
		add(fmt.Sprintf("discovery failed (%v), so nothing was watched in", err), false, version.String())
	}
	var gaps []record.Gap
	for gap, resources := range resourcesByGap {
		gap.Message += " " + sortedList(resources)
		gaps = append(gaps, gap)
	}
	slices.SortFunc(gaps, func(a, b record.Gap) int { return strings.Compare(a.Message, b.Message) })
	return gaps
}

// unknownOriginGaps returns the gaps for objects that remain and may be the release's, although nothing proves it.
func (s *Session) unknownOriginGaps(v *View, r *record.Recording) []record.Gap {
	install := r.Phase(record.PhaseInstall)
	if install == nil {
		return nil
	}
	var withoutCreator, fromRequired []*Object
	for _, o := range v.Objects {
		isNew := !o.Preexisting && !o.Created.At.Before(install.Start)
		if !isNew || !o.Survived() || !s.usesNamespace(o.Namespace) {
			continue
		}
		switch {
		case !o.FromLifecycle() && !s.observer.audited && len(o.Owners()) == 0:
			withoutCreator = append(withoutCreator, o)
		case o.Party == record.PartyRequired && o.Link == record.LinkCreator && !o.Is(kube.Lease):
			fromRequired = append(fromRequired, o)
		}
	}
	return slices.Concat(
		originGap("appeared in the release's namespace and stayed, and without an audit log the creator is unknown", withoutCreator),
		originGap(`created by a pod from "requires" without an owner, and stayed`, fromRequired),
	)
}

// originGap returns one gap for some objects, or none if there are no objects.
func originGap(message string, objects []*Object) []record.Gap {
	if len(objects) == 0 {
		return nil
	}
	return []record.Gap{{Kind: record.GapOrigin, Object: RefIfSingle(objects), Message: message + ": " + Names(objects)}}
}

// sortedList joins names for a message. Of many names it gives the first few and a count.
func sortedList(names []string) string {
	const maxNames = 8
	slices.Sort(names)
	if len(names) > maxNames {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:maxNames], ", "), len(names)-maxNames)
	}
	return strings.Join(names, ", ")
}

// Names lists objects as "Kind/name" for a message. Of many objects it gives the first few and a count.
func Names(objects []*Object) string {
	var names []string
	for _, o := range objects {
		names = append(names, o.String())
	}
	slices.Sort(names)
	return sortedList(slices.Compact(names))
}

// RefIfSingle returns the reference to the only object in a list, or the zero Ref if there is not exactly one.
func RefIfSingle(objects []*Object) record.Ref {
	if len(objects) != 1 {
		return record.Ref{}
	}
	return objects[0].Ref
}
