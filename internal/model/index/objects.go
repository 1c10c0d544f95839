package index

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// Objects are a lifecycle's objects, of every party.
type Objects struct {
	All    []*Object
	byUID  map[string]*Object
	lives  map[record.Ref][]*Object
	byKind map[schema.GroupKind][]*Object
}

func indexObjects(rec *record.Recording) *Objects {
	x := &Objects{byUID: map[string]*Object{}, lives: map[record.Ref][]*Object{}, byKind: map[schema.GroupKind][]*Object{}}
	for i := range rec.Objects {
		o := &Object{Object: &rec.Objects[i], Meta: kube.Metadata(rec.Objects[i].State), authored: rec.Objects[i].Ref}
		x.All, x.byUID[o.UID] = append(x.All, o), o
		x.lives[o.Ref] = append(x.lives[o.Ref], o)
		x.byKind[kube.KindOf(o.Ref)] = append(x.byKind[kube.KindOf(o.Ref)], o)
	}
	delete(x.byUID, "")
	for _, o := range x.All {
		// Owner references can form a ring, and every walk up a chain must end.
		if parent := x.byUID[o.Parent]; parent != nil && !slices.Contains(parent.OriginChain(), o) {
			o.ParentObject, parent.Children = parent, append(parent.Children, o)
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
			pod.Containers = append(pod.Containers, Container{&rec.Containers[i], i + 1})
		}
	}
	return x
}

// ByUID returns an object, or nil.
func (x *Objects) ByUID(uid string) *Object { return x.byUID[uid] }

// OfKind returns the objects of a kind.
func (x *Objects) OfKind(kind schema.GroupKind) []*Object { return x.byKind[kind] }

// Lives returns the objects that had a name.
func (x *Objects) AllNamed(ref record.Ref) []*Object { return x.lives[ref] }

// Pod returns the pod that a request or a container names, or nil. In a damaged
// recording the UID may be another kind's.
func (x *Objects) Pod(uid string) *Object {
	if o := x.byUID[uid]; o != nil && o.Is(kube.Pod) {
		return o
	}
	return nil
}

// Latest returns the last life under a name, or nil.
func (x *Objects) Latest(ref record.Ref) *Object {
	var last *Object
	for _, o := range x.lives[ref] {
		if last == nil || o.Created.At.After(last.Created.At) {
			last = o
		}
	}
	return last
}

// Existed reports whether a name had a life at any moment from one time to another.
func (x *Objects) Existed(ref record.Ref, from, to time.Time) bool {
	return slices.ContainsFunc(x.lives[ref], func(o *Object) bool { return !o.Created.At.After(to) && !o.EndedBy(from) })
}
