package index

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// Objects are all recorded objects of a lifecycle, whoever created them.
type Objects struct {
	All    []*Object
	byUID  map[string]*Object
	byRef  map[record.Ref][]*Object
	byKind map[schema.GroupKind][]*Object
	// usersResources are the custom resources that the scenario or the harness created as a user. samples are the latter.
	usersResources, samples []*Object
}

func indexObjects(rec *record.Recording) *Objects {
	x := &Objects{byUID: map[string]*Object{}, byRef: map[record.Ref][]*Object{}, byKind: map[schema.GroupKind][]*Object{}}
	for i := range rec.Objects {
		x.add(&rec.Objects[i])
	}
	for _, o := range x.All {
		// Owner references can form a cycle. The link that would close it is left out, so that every walk up ends.
		if parent := x.byUID[o.Parent]; parent != nil && !slices.Contains(parent.OriginChain(), o) {
			o.ParentObject = parent
			parent.Children = append(parent.Children, o)
		}
	}
	for i := range rec.Events {
		if o := x.byUID[rec.Events[i].UID]; o != nil {
			o.Events = append(o.Events, &rec.Events[i])
		}
	}
	for i := range rec.Requests {
		if pod := x.Pod(rec.Requests[i].By.Pod); pod != nil {
			pod.Requests = append(pod.Requests, &rec.Requests[i])
		}
	}
	for i := range rec.Containers {
		if pod := x.Pod(rec.Containers[i].Pod); pod != nil {
			pod.Containers = append(pod.Containers, Container{Container: &rec.Containers[i], Number: i + 1})
		}
	}
	return x
}

func (x *Objects) add(recorded *record.Object) {
	o := &Object{Object: recorded, Meta: kube.Metadata(recorded.State), authoredRef: recorded.Ref}
	x.All = append(x.All, o)
	if o.UID != "" {
		x.byUID[o.UID] = o
	}
	x.byRef[o.Ref] = append(x.byRef[o.Ref], o)
	kind := kube.KindOf(o.Ref)
	x.byKind[kind] = append(x.byKind[kind], o)
	if o.Party == record.PartyUser && o.Parent == "" && kube.IsCustomGroup(o.Group) {
		x.usersResources = append(x.usersResources, o)
	}
	if o.Sample != nil {
		x.samples = append(x.samples, o)
	}
}

// ByUID returns the object with a UID, or nil.
func (x *Objects) ByUID(uid string) *Object { return x.byUID[uid] }

// OfKind returns the objects of a kind.
func (x *Objects) OfKind(kind schema.GroupKind) []*Object { return x.byKind[kind] }

// AllNamed returns all objects with the kind, namespace and name in ref. There are several if one was deleted and created
// again.
func (x *Objects) AllNamed(ref record.Ref) []*Object { return x.byRef[ref] }

// Pod returns the pod with a UID, or nil. It checks the kind, since a damaged recording may give another object's UID.
func (x *Objects) Pod(uid string) *Object {
	if o := x.byUID[uid]; o != nil && o.Is(kube.Pod) {
		return o
	}
	return nil
}

// Latest returns the most recently created object with the kind, namespace and name in ref, or nil.
func (x *Objects) Latest(ref record.Ref) *Object {
	var latest *Object
	for _, o := range x.byRef[ref] {
		if latest == nil || o.Created.At.After(latest.Created.At) {
			latest = o
		}
	}
	return latest
}

// Existed reports whether an object with a reference existed, and was not being deleted, at any moment of a period.
func (x *Objects) Existed(ref record.Ref, from, to time.Time) bool {
	return slices.ContainsFunc(x.byRef[ref], func(o *Object) bool { return !o.Created.At.After(to) && !o.EndedBy(from) })
}
