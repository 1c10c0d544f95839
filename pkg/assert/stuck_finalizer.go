package assert

import (
	"slices"

	"github.com/lifecycle/lifecycle/pkg/record"
)

var stuckFinalizerCheck = definition{
	name:    stuckFinalizer,
	summary: "An object is terminating, and nothing is left to release its finalizer.",
	doc: `The object was deleted but a finalizer holds it. Usually Helm removed the operator together with its custom resources, so nobody is left to do the finalizer's work. The object then blocks the deletion of its namespace and of its CRD, for good.

Not a fault: a finalizer that clears while the uninstall settles.

To fix it, delete the object in a pre-delete hook and wait for it there, while its controller still runs.`,
	run: eachSurvivor(stuckFinalizer, func(v *view, s *survivor, f *fault) {
		held := v.stuckOn(s)
		finalizers := list(ownFinalizers(held), "and")
		v.prove(f, s.Deleted.At, "%s deleted it", v.who(s.Deleted.By))
		f.Message = "It is terminating, and nothing will release its finalizer " + finalizers + "."
		if held != s.object {
			f.Message = "It is terminating and waits for " + held.String() + ", whose finalizer " + finalizers + " nothing will release."
			f.suspect(held.Ref, stuckFinalizer)
		}
		v.prove(f, v.End, "%s still has %s", held.Ref, finalizers)
		if pod := v.mounter(held); pod != nil && slices.Contains(held.meta.Finalizers, claimProtection) {
			f.state("%s still mounts it", pod.Ref)
			f.suspect(v.written(pod), leftoverHook, leftover)
			f.remedy(edit{}, "Remove %s with the release: a claim cannot go while a pod, even a finished one, mounts it.", v.written(pod))
			return
		}
		for _, change := range slices.Backward(held.Changes) {
			if pod := v.pod(change.By.Pod); pod != nil && !pod.top().end().IsZero() {
				v.prove(f, pod.top().end(), "%s, which last wrote to it, was deleted", v.written(pod))
				break
			}
		}
		f.remedy(edit{}, "%s, while its controller still runs.", v.deleteAdvice(held.Ref, "pre-delete"))
	}),
}

const claimProtection = "kubernetes.io/pvc-protection"

// ownFinalizers leaves out those with which Kubernetes only waits for other objects.
func ownFinalizers(o *object) []string {
	return slices.DeleteFunc(slices.Clone(o.meta.Finalizers), func(name string) bool {
		return slices.Contains([]string{"foregroundDeletion", "orphan", "customresourcecleanup.apiextensions.k8s.io",
			"kubernetes.io/pv-protection", "batch.kubernetes.io/job-tracking"}, name)
	})
}

// stuckOn returns the object whose finalizer holds a survivor: itself, or one
// that it waits for. It is nil when the control plane is only slow.
func (v *view) stuckOn(s *survivor) *object {
	candidates := append([]*object{s.object}, s.folded...)
	if kindOf(s.Ref) == crdKind {
		candidates = append(candidates, v.instances(s.object)...)
	}
	for _, o := range candidates {
		finalizers := ownFinalizers(o)
		if !o.Survived() || !terminating(o) || len(finalizers) == 0 {
			continue
		}
		if pod := v.mounter(o); !slices.Equal(finalizers, []string{claimProtection}) || pod != nil && !terminating(pod) {
			return o
		}
	}
	return nil
}

// mounter returns a surviving pod that mounts a claim, or nil.
func (v *view) mounter(claim *object) *object {
	if kindOf(claim.Ref) != claimKind {
		return nil
	}
	return v.mounters()[claim.Ref]
}

func (v *view) indexMounters() map[record.Ref]*object {
	mounters := map[record.Ref]*object{}
	for _, pod := range v.byKind[podKind] {
		if !pod.Survived() {
			continue
		}
		for _, n := range needs(pod.Namespace, podSpec(pod.Ref, pod.State)) {
			mounters[n.Ref] = pod
		}
	}
	return mounters
}
