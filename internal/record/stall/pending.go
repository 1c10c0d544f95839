package stall

import (
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/record/observe"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// Stuck is how long a held object may go without progress beyond its grace period.
const Stuck = 10 * time.Second

// shortTTL is the longest ttlSecondsAfterFinished that is waited for.
const shortTTL = 5

// Rest is what has yet to go after an uninstall.
type Rest struct {
	// Held are due to go, but wait for something other than the control plane.
	Held []*observe.Object
	// Enclosing are terminating, and go once what is in or under them has.
	Enclosing []*observe.Object
	// Leaving will be removed by the control plane, however slow it is.
	Leaving []*observe.Object
	// Progress is when something last went or began to, or a grace period ends.
	Progress time.Time
}

// All returns every object of the rest.
func (r Rest) All() []*observe.Object { return slices.Concat(r.Held, r.Enclosing, r.Leaving) }

// Pending returns what is on its way out.
func Pending(v *observe.View) Rest {
	var rest Rest
	progress := func(at time.Time) { rest.Progress = latest(rest.Progress, at) }
	mounted := mountedClaims(v)
	for _, o := range v.Objects {
		if !o.FromLifecycle() && !o.ChangedByLifecycle() {
			continue
		}
		progress(o.Gone)
		progress(o.Deleted.At)
		switch {
		case !o.Survived():
		case !o.Terminating():
			if o.FromLifecycle() && doomed(v, o) && uncollectable(v, o) {
				rest.Held = append(rest.Held, o)
			} else if o.FromLifecycle() && doomed(v, o) {
				rest.Leaving = append(rest.Leaving, o)
			}
		case slices.ContainsFunc(o.Live.GetFinalizers(), Foreign) || mounted[o.Ref]:
			rest.Held = append(rest.Held, o)
		case o.Is(kube.Pod) || len(o.Live.GetFinalizers()) == 0 && !o.Is(kube.Namespace):
			rest.Leaving = append(rest.Leaving, o)
		default:
			rest.Enclosing = append(rest.Enclosing, o)
		}
		if grace := o.Live.GetDeletionGracePeriodSeconds(); grace != nil && o.Survived() {
			progress(o.Deleted.At.Add(time.Duration(*grace) * time.Second))
		}
	}
	return rest
}

// Foreign reports whether a finalizer is neither the control plane's nor ours.
func Foreign(finalizer string) bool {
	return finalizer != observe.Finalizer && !kube.IsControlPlaneFinalizer(finalizer)
}

// mountedClaims returns the claims that a pod which stays keeps from going.
func mountedClaims(v *observe.View) map[record.Ref]bool {
	mounted := map[record.Ref]bool{}
	for _, o := range v.Objects {
		if !o.Is(kube.Pod) || !o.FromLifecycle() || !o.Survived() || o.Terminating() || doomed(v, o) {
			continue
		}
		for _, volume := range kube.As[corev1.Pod](o.Live).Spec.Volumes {
			if claim := volume.PersistentVolumeClaim; claim != nil {
				mounted[kube.RefTo(kube.PVC, o.Namespace, claim.ClaimName)] = true
			}
		}
	}
	return mounted
}

// doomed reports whether a controller is going to delete an object.
func doomed(v *observe.View, o *observe.Object) bool {
	owners := o.Live.GetOwnerReferences()
	stays := func(uid types.UID) bool { owner := v.ByUID(string(uid)); return owner == nil || owner.Survived() }
	if len(owners) > 0 && !slices.ContainsFunc(owners, func(owner metav1.OwnerReference) bool { return stays(owner.UID) }) {
		return true
	}
	if o.Link == record.LinkController && !stays(types.UID(o.Parent)) {
		return !o.Is(kube.PV) || kube.Field(o.Live, "spec", "persistentVolumeReclaimPolicy") == string(corev1.PersistentVolumeReclaimDelete)
	}
	if o.Is(kube.Job) && Ended(o) {
		ttl := kube.As[batchv1.Job](o.Live).Spec.TTLSecondsAfterFinished
		return ttl != nil && *ttl <= shortTTL
	}
	return false
}

// uncollectable reports whether the garbage collector can never remove an object
// that has lost its owners: it cannot look up an owner whose CRD is gone, nor a
// namespaced owner of a cluster-scoped object.
func uncollectable(v *observe.View, o *observe.Object) bool {
	return slices.ContainsFunc(o.Live.GetOwnerReferences(), func(ref metav1.OwnerReference) bool {
		owner := v.ByUID(string(ref.UID))
		if owner == nil {
			return false
		}
		crd := v.Last(owner.Resource.CRD())
		return crd != nil && !crd.Survived() || owner.Resource.Namespaced && !o.Resource.Namespaced
	})
}
