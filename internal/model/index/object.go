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

// Object is a recorded object, linked to its parent and its children in the chain of origin. A parent is what caused the
// object to exist, such as its owner or the pod that created it.
type Object struct {
	*record.Object
	// Meta is the metadata of the object's last state.
	Meta metav1.ObjectMeta
	// ParentObject is the object whose UID is Parent, or nil. Link says how the two are related.
	ParentObject *Object
	Children     []*Object
	// Manifest is what the installer created the object from. It is set by Lifecycle.Open for that release's objects.
	Manifest *record.Manifest
	Events   []*record.Event
	// Requests and Containers are set only for a pod.
	Requests   []*record.Request
	Containers []Container

	authoredRef record.Ref
	podSpec     *corev1.PodSpec
}

// Is reports whether the object is of a kind.
func (o *Object) Is(kind schema.GroupKind) bool { return kube.KindOf(o.Ref) == kind }

// AuthoredRef returns the reference under which the chart's author knows the object.
// For a pod that is the Job or Deployment which owns it, named as in its manifest.
func (o *Object) AuthoredRef() record.Ref { return o.TopOwner().authoredRef }

// Kept reports whether the object's annotations ask the installer not to delete it.
func (o *Object) Kept() bool { return kube.Kept(o.Meta.Annotations) }

// BlockingFinalizers returns the object's finalizers that may never be removed: those of third parties,
// and PVC protection. The control plane's other finalizers only wait for what is being deleted anyway.
func (o *Object) BlockingFinalizers() []string {
	return slices.DeleteFunc(slices.Clone(o.Meta.Finalizers), func(name string) bool {
		return kube.IsControlPlaneFinalizer(name) && name != kube.PVCProtectionFinalizer
	})
}

// TopOwner follows owner references up to an object that has a manifest or no owner, such as from a pod to its Job.
// It may return the object itself.
func (o *Object) TopOwner() *Object {
	for o.Manifest == nil && o.ParentObject != nil && o.Link == record.LinkOwner {
		o = o.ParentObject
	}
	return o
}

// OriginChain returns the object, its parent, that one's parent, and so on.
func (o *Object) OriginChain() []*Object {
	var chain []*Object
	for ; o != nil; o = o.ParentObject {
		chain = append(chain, o)
	}
	return chain
}

// OriginManifest returns the manifest of the first object in OriginChain that has one, or nil.
func (o *Object) OriginManifest() *record.Manifest {
	for _, ancestor := range o.OriginChain() {
		if ancestor.Manifest != nil {
			return ancestor.Manifest
		}
	}
	return nil
}

// Pods returns the pods that the object owns, directly or not. For a pod it returns the pod itself.
func (o *Object) Pods() []*Object {
	if o.Is(kube.Pod) {
		return []*Object{o}
	}
	var pods []*Object
	for _, child := range o.Children {
		if child.Link == record.LinkOwner {
			pods = append(pods, child.Pods()...)
		}
	}
	return pods
}

// InstalledState returns the object's state before the uninstall, or its last state if the earlier one was not recorded.
func (o *Object) InstalledState() json.RawMessage {
	if o.Before != nil {
		return o.Before
	}
	return o.State
}

// End returns when the object's deletion was requested, or else when it was seen to be gone. It is zero if neither happened.
func (o *Object) End() time.Time {
	if !o.Deleted.At.IsZero() {
		return o.Deleted.At
	}
	return o.Gone
}

// EndedBy reports whether the object's deletion had been requested, or the object was gone, at or before a time.
func (o *Object) EndedBy(at time.Time) bool { return !o.End().IsZero() && !o.End().After(at) }

// IsHook reports whether the object was created from a hook's manifest.
func (o *Object) IsHook() bool { return o.Manifest != nil && o.Manifest.Hook != nil }

// BelongsToHook reports whether the object is a hook or is owned by one.
// It reads annotations, so unlike IsHook it works for the objects of any release.
func (o *Object) BelongsToHook() bool { return kube.IsHook(o.TopOwner().Meta.Annotations) }

// IsFixture reports whether the harness created the object only to see what the release does with it.
func (o *Object) IsFixture() bool {
	return o.Party == record.PartyBystander || o.Party == record.PartyPlanted
}

// Terminating reports whether the object had a deletionTimestamp when it was last seen.
func (o *Object) Terminating() bool { return o.Meta.DeletionTimestamp != nil }
