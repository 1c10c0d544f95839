package samples

import (
	"net/http"
	"slices"
	"time"

	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/sys/ordered"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// Cut is a point in an operator's teardown of custom resources.
type Cut struct {
	// workloads are the operator's, without their namespaces.
	workloads []record.Ref
	// done are the writes before that point.
	done []write
}

// write identifies a write across lifecycles.
type write struct {
	deletes                      bool
	group, resource, subresource string
	// name is empty if it is different in each lifecycle, or if the write is to a whole collection.
	name string
}

func writeOf(r record.Request) write {
	return write{
		deletes:     r.Verb == "delete" || r.Verb == "deletecollection",
		group:       r.Group,
		resource:    r.Resource,
		subresource: r.Subresource,
		name:        r.Name,
	}
}

// covers reports whether another write is the same one.
func (w write) covers(other write) bool {
	if w.name == "" {
		other.name = ""
	}
	return w == other
}

// Cuts returns the points between the writes with which a lifecycle's operator removed the custom resources that the user deleted
// before the uninstall. It returns none if one of those did not go even so.
func Cuts(rel *index.Release) []Cut {
	from, until, hadFinalizers := teardownOf(rel)
	var cuts []Cut
	var whole Cut
	running := rel.RunningPods()
	for _, r := range rel.Requests {
		pod := rel.Objects.Pod(r.By.Pod)
		inTeardown := r.At.After(from) && r.At.Before(until)
		if !inTeardown || !isNonRoutineWrite(r) || r.Code >= http.StatusBadRequest || !slices.Contains(running, pod) || !rel.Owns(pod) {
			continue
		}
		whole.workloads = ordered.Add(whole.workloads, kube.RefTo(kube.KindOf(pod.AuthoredRef()), "", pod.AuthoredRef().Name))
		next := writeOf(r)
		if rel.PortableRef(rel.Kinds.Target(&r)).Name != r.Name {
			next.name = ""
		}
		if slices.ContainsFunc(whole.done, func(earlier write) bool { return earlier.covers(next) }) {
			continue // the operator could not be stopped between two writes that look the same
		}
		// Before the first write, a finalizer keeps all that the operator needs. Without one it may miss the deletion.
		if len(whole.done) > 0 || !hadFinalizers {
			cuts = append(cuts, Cut{done: slices.Clone(whole.done)})
		}
		whole.done = append(whole.done, next)
	}
	for i := range cuts {
		cuts[i].workloads = whole.workloads
	}
	return cuts
}

// teardownOf returns the period from the user's first deletion of a custom resource until the user's next step. It is empty if
// there was no such deletion, or if the object was not gone by then.
func teardownOf(rel *index.Release) (from, until time.Time, hadFinalizers bool) {
	uninstall := rel.Phase(record.PhaseUninstall)
	deleted := slices.DeleteFunc(slices.Clone(rel.Objects.All), func(o *index.Object) bool {
		return !isCreatedByUser(o) || o.Fate != record.FateDeletedFirst || !kube.IsCustomGroup(o.Group) || o.Deleted.At.IsZero()
	})
	if uninstall == nil || len(deleted) == 0 {
		return from, until, false
	}
	from = slices.MinFunc(deleted, func(a, b *index.Object) int { return a.Deleted.At.Compare(b.Deleted.At) }).Deleted.At
	until = uninstall.Start
	for _, o := range rel.Samples() {
		if o.Created.At.After(from) && o.Created.At.Before(until) {
			until = o.Created.At
		}
	}
	if slices.ContainsFunc(deleted, func(o *index.Object) bool { return o.Survived() || o.Gone.After(until) }) {
		return from, from, false
	}
	return from, until, !slices.ContainsFunc(deleted, func(o *index.Object) bool { return !o.Gone.After(o.Deleted.At) })
}
