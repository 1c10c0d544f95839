package stall

import (
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/record/observe"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// StuckAfter is how long deletions may make no progress, beyond any grace period, before a blocked one counts as stuck.
const StuckAfter = 10 * time.Second

// maxAwaitedTTLSeconds is the longest ttlSecondsAfterFinished of a Job whose removal is waited for.
const maxAwaitedTTLSeconds = 5

// Deletions are the objects that are terminating or due to be garbage-collected after an uninstall, and still exist.
type Deletions struct {
	// Blocked are the objects that the control plane cannot remove by itself, as when they have a third party's finalizer.
	Blocked []*observe.Object
	// WaitingForContents are terminating objects, such as a Namespace or a CRD, that are removed once their contents or
	// dependents are gone.
	WaitingForContents []*observe.Object
	// InProgress are the objects that the control plane will remove, however slow it is.
	InProgress []*observe.Object
	// LastProgress is when an object was last marked for deletion or went, or when the last grace period ends if that is later.
	LastProgress time.Time
}

// All returns the objects of all three lists.
func (d Deletions) All() []*observe.Object {
	return slices.Concat(d.Blocked, d.WaitingForContents, d.InProgress)
}

// PendingDeletions returns the objects that the lifecycle created or changed, and that are terminating or due to be
// garbage-collected.
func PendingDeletions(v *observe.View) Deletions {
	var deletions Deletions
	mounted := mountedPVCs(v)
	for _, o := range v.Objects {
		if !o.FromLifecycle() && !o.ChangedByLifecycle() {
			continue
		}
		deletions.LastProgress = latest(deletions.LastProgress, lastProgress(o))
		if o.Terminating() {
			deletions.addTerminating(o, mounted[o.Ref])
		} else if o.Survived() && o.FromLifecycle() && awaitsCollection(v, o) {
			deletions.addUncollected(v, o)
		}
	}
	return deletions
}

func (d *Deletions) addTerminating(o *observe.Object, isMountedPVC bool) {
	finalizers := o.Live.GetFinalizers()
	switch {
	case isMountedPVC, slices.ContainsFunc(finalizers, IsThirdPartyFinalizer):
		d.Blocked = append(d.Blocked, o)
	case o.Is(kube.Pod), len(finalizers) == 0 && !o.Is(kube.Namespace):
		d.InProgress = append(d.InProgress, o)
	default:
		d.WaitingForContents = append(d.WaitingForContents, o)
	}
}

func (d *Deletions) addUncollected(v *observe.View, o *observe.Object) {
	if isUncollectable(v, o) {
		d.Blocked = append(d.Blocked, o)
	} else {
		d.InProgress = append(d.InProgress, o)
	}
}

// lastProgress returns when an object's grace period ends or, without one, when it was marked for deletion or went. It
// returns zero for an object that has not been deleted.
func lastProgress(o *observe.Object) time.Time {
	if grace := o.Live.GetDeletionGracePeriodSeconds(); grace != nil && o.Survived() {
		return o.Deleted.At.Add(time.Duration(*grace) * time.Second)
	}
	return latest(o.Gone, o.Deleted.At)
}

// IsThirdPartyFinalizer reports whether a finalizer belongs neither to the control plane nor to the harness.
func IsThirdPartyFinalizer(finalizer string) bool {
	return finalizer != observe.Finalizer && !kube.IsControlPlaneFinalizer(finalizer)
}

// mountedPVCs returns the PVCs that cannot be removed, because a pod that is going to stay mounts them.
func mountedPVCs(v *observe.View) map[record.Ref]bool {
	mounted := map[record.Ref]bool{}
	for _, o := range v.Objects {
		if !o.Is(kube.Pod) || !o.FromLifecycle() || !o.Survived() || o.Terminating() || awaitsCollection(v, o) {
			continue
		}
		spec := kube.As[corev1.Pod](o.Live).Spec
		if spec.NodeName == "" { // Kubernetes protects a PVC only for a pod that is scheduled
			continue
		}
		for _, volume := range spec.Volumes {
			if source := volume.PersistentVolumeClaim; source != nil {
				mounted[kube.RefTo(kube.PVC, o.Namespace, source.ClaimName)] = true
			}
		}
	}
	return mounted
}

// awaitsCollection reports whether the garbage collector or another built-in controller is due to delete an object.
func awaitsCollection(v *observe.View, o *observe.Object) bool {
	// An object that was never observed may well exist.
	mayExist := func(uid string) bool {
		other := v.ByUID(uid)
		return other == nil || other.Survived()
	}
	owners := o.Live.GetOwnerReferences()
	ownerMayExist := func(owner metav1.OwnerReference) bool { return mayExist(string(owner.UID)) }
	if len(owners) > 0 && !slices.ContainsFunc(owners, ownerMayExist) {
		return true
	}
	// An object that a controller created for a PVC or a Service is deleted with that parent, unless it is a retained PV.
	if o.Link == record.LinkController && !mayExist(o.Parent) {
		reclaimPolicy := kube.Field(o.Live, "spec", "persistentVolumeReclaimPolicy")
		return !o.Is(kube.PV) || reclaimPolicy == string(corev1.PersistentVolumeReclaimDelete)
	}
	if o.Is(kube.Job) && Ended(o) {
		ttl := kube.As[batchv1.Job](o.Live).Spec.TTLSecondsAfterFinished
		return ttl != nil && *ttl <= maxAwaitedTTLSeconds
	}
	return false
}

// isUncollectable reports whether the garbage collector can never remove an object that has lost its owners.
// It cannot look up an owner whose CRD is gone, nor a namespaced owner of a cluster-scoped object.
func isUncollectable(v *observe.View, o *observe.Object) bool {
	return slices.ContainsFunc(o.Live.GetOwnerReferences(), func(ref metav1.OwnerReference) bool {
		owner := v.ByUID(string(ref.UID))
		if owner == nil {
			return false
		}
		crd := v.Last(owner.Resource.CRD())
		crdIsGone := crd != nil && !crd.Survived()
		return crdIsGone || owner.Resource.Namespaced && !o.Resource.Namespaced
	})
}
