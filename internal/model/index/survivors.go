package index

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// Survivor is an object that outlived the release, with those that only stay because it does.
type Survivor struct {
	*Object
	Dependents []*Object
}

// Hold is why an object is still there: the first of these that fits.
type SurvivalReason int

// The holds.
const (
	StillTerminating    SurvivalReason = iota // the control plane is still removing it
	StuckOnFinalizer                          // it is terminating, and nothing will release it
	CallsDeletedService                       // it calls a Service that is gone
	UntrackedHook                             // the installer does not track hooks
	KeptByPolicy                              // it has a resource policy, or came from crds/
	RetainedStorage                           // it is a claim or a volume
	NeverDeleted                              // nothing was told to remove it
)

// sortSurvivors gives each surviving object exactly one hold.
func sortSurvivors(rel *Release) map[SurvivalReason][]*Survivor {
	blocked := rel.UninstallBlocked()
	left := map[*Object]*Survivor{}
	for _, o := range rel.Objects.All {
		// An uninstall that removed nothing is one finding, not one for each object.
		if o.Survived() && rel.ShouldBeGone(o) && (!blocked || o.TopOwner().IsHook()) {
			left[o] = &Survivor{Object: o}
		}
	}
	var tops []*Survivor
	for _, o := range rel.Objects.All {
		if left[o] == nil {
			continue
		}
		// A Namespace can be its own contents' child, so the walk needs a bound.
		top := o
		for range 32 {
			holder := holder(rel, top, left)
			if holder == nil || holder == o {
				break
			}
			top = holder
		}
		if top == o {
			tops = append(tops, left[o])
		} else {
			left[top].Dependents = append(left[top].Dependents, o)
		}
	}
	sorted := map[SurvivalReason][]*Survivor{}
	for _, s := range tops {
		hold := holdOn(rel, s)
		sorted[hold] = append(sorted[hold], s)
	}
	return sorted
}

func holdOn(rel *Release, s *Survivor) SurvivalReason {
	_, hasPolicy := s.Meta.Annotations[kube.KeepAnnotation]
	switch {
	case s.Terminating() && rel.StuckOn(s) == nil:
		return StillTerminating
	case s.Terminating():
		return StuckOnFinalizer
	case len(rel.DeadBackends(s.Object)) > 0:
		return CallsDeletedService
	case s.IsHook() && rel.Environment.Traits.RunsHooks:
		return UntrackedHook
	case s.Kept(), s.Manifest != nil && (hasPolicy || s.Manifest.FromCRDs || s.Is(kube.CRD) && rel.Environment.Traits.KeepsCRDs):
		return KeptByPolicy
	case s.Is(kube.PVC) || s.Is(kube.PV):
		return RetainedStorage
	}
	return NeverDeleted
}

// ShouldBeGone reports whether the uninstall is expected to remove an object.
func (rel *Release) ShouldBeGone(o *Object) bool {
	switch {
	case !rel.Owns(o) && (o.Party != record.PartyUser || o.Fate == record.FateKept || o.Fate == record.FateAny):
		return false
	case o.Created.At.IsZero() && o.Manifest == nil, o.Kind == "Event", o.Link == record.LinkNamespace:
		return false
	case kube.InEveryNamespace(o.Ref) && o.Manifest == nil:
		return false
	case o.Is(kube.PV) && o.Manifest == nil && o.ParentObject != nil && !o.ParentObject.Survived():
		// A provisioner removes such a volume in its own time.
		return kube.Decode[corev1.PersistentVolume](o.State).Spec.PersistentVolumeReclaimPolicy != corev1.PersistentVolumeReclaimDelete
	}
	return true
}

// holder returns the survivor that an object is folded into, or nil.
func holder(rel *Release, o *Object, left map[*Object]*Survivor) *Object {
	// What is stuck would stay even if its parent went.
	holds := func(parent *Object) bool { return left[parent] != nil && (parent.Terminating() || !o.Terminating()) }
	if o.Link != record.LinkCreator && holds(o.ParentObject) {
		return o.ParentObject
	}
	// A namespace that is kept on purpose does not excuse its contents.
	if namespace := rel.Objects.Latest(kube.RefTo(kube.Namespace, "", o.Namespace)); holds(namespace) && !namespace.Kept() {
		return namespace
	}
	return nil
}

// DeadBackends returns the Services that an object has the API server call, and that are gone.
func (rel *Release) DeadBackends(o *Object) []record.Ref {
	return slices.DeleteFunc(kube.BackendServices(o.Ref, o.State), func(service record.Ref) bool {
		if last := rel.Objects.Latest(service); last != nil {
			return last.Survived()
		}
		return service.Namespace != rel.Namespace // elsewhere it may be there unrecorded
	})
}

// StuckOn returns the object whose finalizer holds a survivor: itself, or one
// that it waits for. It is nil when the control plane is only slow.
func (rel *Release) StuckOn(s *Survivor) *Object {
	candidates := append([]*Object{s.Object}, s.Dependents...)
	if s.Is(kube.CRD) {
		candidates = append(candidates, rel.Instances(s.Object)...)
	}
	for _, o := range candidates {
		finalizers := o.BlockingFinalizers()
		if !o.Survived() || !o.Terminating() || len(finalizers) == 0 || o.IsFixture() {
			continue
		}
		if pod := rel.MountingPod(o); !slices.Equal(finalizers, []string{kube.PVCProtectionFinalizer}) || pod != nil && !pod.Terminating() {
			return o
		}
	}
	return nil
}

// Mounter returns a surviving pod that mounts a claim, or nil.
func (rel *Release) MountingPod(claim *Object) *Object { return rel.mounters()[claim.Ref] }

func indexMounters(rel *Release) map[record.Ref]*Object {
	mounters := map[record.Ref]*Object{}
	for _, pod := range rel.Objects.OfKind(kube.Pod) {
		for _, n := range kube.PodDependencies(pod.Namespace, pod.PodSpec()) {
			if pod.Survived() && kube.KindOf(n.Ref) == kube.PVC {
				mounters[n.Ref] = pod
			}
		}
	}
	return mounters
}
