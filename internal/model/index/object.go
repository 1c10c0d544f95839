package index

import (
	"encoding/json"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// Object is a recorded object with its place in the chain of origin.
type Object struct {
	*record.Object
	Meta metav1.ObjectMeta
	// From is the object whose UID is Parent.
	ParentObject *Object
	Children     []*Object
	// Manifest is set if the installer made it for a release that was opened.
	Manifest *record.Manifest
	Events   []*record.Event
	// Requests and Containers are a pod's.
	Requests   []*record.Request
	Containers []Container

	authored record.Ref
	spec     *corev1.PodSpec
}

// Is reports whether the object is of a kind.
func (o *Object) Is(kind schema.GroupKind) bool { return kube.KindOf(o.Ref) == kind }

// AuthoredRef returns the name that the chart's author knows an object by: that of its Top.
func (o *Object) AuthoredRef() record.Ref { return o.TopOwner().authored }

// Kept reports whether it has the keep policy.
func (o *Object) Kept() bool { return kube.Kept(o.Meta.Annotations) }

// Finalizers leaves out those with which Kubernetes only waits for what is going anyway.
func (o *Object) BlockingFinalizers() []string {
	return slices.DeleteFunc(slices.Clone(o.Meta.Finalizers), func(name string) bool {
		return kube.IsControlPlaneFinalizer(name) && name != kube.PVCProtectionFinalizer
	})
}

// Top returns the last of its owners, such as a pod's Job.
func (o *Object) TopOwner() *Object {
	for o.Manifest == nil && o.ParentObject != nil && o.Link == record.LinkOwner {
		o = o.ParentObject
	}
	return o
}

// Chain returns the object and all that it came from, nearest first.
func (o *Object) OriginChain() []*Object {
	var all []*Object
	for ; o != nil; o = o.ParentObject {
		all = append(all, o)
	}
	return all
}

// Pods returns the pods that an object is or owns.
func (o *Object) Pods() []*Object {
	if o.Is(kube.Pod) {
		return []*Object{o}
	}
	var all []*Object
	for _, child := range o.Children {
		if child.Link == record.LinkOwner {
			all = append(all, child.Pods()...)
		}
	}
	return all
}

// Installed returns the object's state before the uninstall.
func (o *Object) InstalledState() json.RawMessage {
	if o.Before != nil {
		return o.Before
	}
	return o.State
}

// End is when the object stopped being of use, or zero.
func (o *Object) End() time.Time {
	if !o.Deleted.At.IsZero() {
		return o.Deleted.At
	}
	return o.Gone
}

// EndedBy reports whether its End had come by a time.
func (o *Object) EndedBy(at time.Time) bool { return !o.End().IsZero() && !o.End().After(at) }

// IsHook reports whether its Manifest is a hook.
func (o *Object) IsHook() bool { return o.Manifest != nil && o.Manifest.Hook != nil }

// FromHook reports whether an object of any release is a hook, which the next run of that hook replaces.
func (o *Object) BelongsToHook() bool { return kube.IsHook(o.TopOwner().Meta.Annotations) }

// Inert reports whether the harness put it there only to be found.
func (o *Object) IsFixture() bool {
	return o.Party == record.PartyBystander || o.Party == record.PartyPlanted
}

// Terminating reports whether it was deleted, and held back, when last seen.
func (o *Object) Terminating() bool { return o.Meta.DeletionTimestamp != nil }

// Origin returns the nearest manifest in an object's chain, or nil.
func (o *Object) OriginManifest() *record.Manifest {
	for _, link := range o.OriginChain() {
		if link.Manifest != nil {
			return link.Manifest
		}
	}
	return nil
}
