package index

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// Survivor is an object that still exists after an uninstall that should have removed it.
type Survivor struct {
	*Object
	// Dependents are the objects that remain only because this one does, such as a Deployment's pods.
	Dependents []*Object
}

// SurvivalReason says why a Survivor still exists.
type SurvivalReason int

// The reasons. A Survivor has the first one that fits.
const (
	// StillTerminating means that the control plane is removing the object, and is only slow.
	StillTerminating SurvivalReason = iota
	// StuckOnFinalizer means that the object is terminating, and nothing will remove the finalizer that it waits for.
	StuckOnFinalizer
	// CallsDeletedService means that the object, such as a webhook configuration, makes the API server call a Service that
	// no longer exists.
	CallsDeletedService
	// UntrackedHook means that the object is a hook, which the installer does not count as part of the release.
	UntrackedHook
	// KeptByPolicy means that the object has a resource policy, or is a CRD that the installer never deletes.
	KeptByPolicy
	// RetainedStorage means that the object is a PVC or a PV.
	RetainedStorage
	// NeverDeleted means that nobody requested the object's deletion.
	NeverDeleted
)

// maxContainmentDepth bounds the walk from a leftover to the one that contains it. The walk can go in a circle,
// because a Namespace can be the child of an object that is in it.
const maxContainmentDepth = 32

// groupSurvivors returns a release's leftovers, grouped by why they survived. A leftover that remains only because its
// parent or its Namespace does is not listed separately, but among the Dependents of that object.
func groupSurvivors(rel *Release) map[SurvivalReason][]*Survivor {
	blocked := rel.UninstallBlocked()
	var all []*Survivor
	leftovers := map[*Object]*Survivor{}
	for _, o := range rel.Objects.All {
		// An uninstall that removed nothing is one finding, and not one for each object.
		if o.Survived() && rel.ShouldBeGone(o) && !rel.isFromBeforeFailedUpgrade(o) && (!blocked || o.TopOwner().IsHook()) {
			leftovers[o] = &Survivor{Object: o}
			all = append(all, leftovers[o])
		}
	}
	var outermost []*Survivor
	for _, survivor := range all {
		enclosing := leftovers[outermostEnclosingLeftover(rel, survivor.Object, leftovers)]
		if enclosing == survivor {
			outermost = append(outermost, survivor)
		} else {
			enclosing.Dependents = append(enclosing.Dependents, survivor.Object)
		}
	}
	byReason := map[SurvivalReason][]*Survivor{}
	for _, survivor := range outermost {
		reason := reasonForSurvival(rel, survivor)
		byReason[reason] = append(byReason[reason], survivor)
	}
	return byReason
}

// isFromBeforeFailedUpgrade reports whether an object is older than an upgrade that failed. It then belongs to the older
// version of the chart, and the version under test never had the chance to remove it.
func (rel *Release) isFromBeforeFailedUpgrade(o *Object) bool {
	upgrade := rel.Phase(record.PhaseUpgrade)
	return PhaseFailed(upgrade) && o.Created.At.Before(upgrade.Start)
}

// outermostEnclosingLeftover applies enclosingLeftover repeatedly, and returns the last object that it reaches. It returns o
// itself if no leftover encloses o.
func outermostEnclosingLeftover(rel *Release, o *Object, leftovers map[*Object]*Survivor) *Object {
	outermost := o
	for range maxContainmentDepth {
		enclosing := enclosingLeftover(rel, outermost, leftovers)
		if enclosing == nil || enclosing == o {
			break
		}
		outermost = enclosing
	}
	return outermost
}

// enclosingLeftover returns the leftover whose removal would also remove an object: its parent or its Namespace. It may be nil.
func enclosingLeftover(rel *Release, o *Object, leftovers map[*Object]*Survivor) *Object {
	// An object that is stuck in termination by itself would stay even if its parent were deleted.
	encloses := func(other *Object) bool { return leftovers[other] != nil && (other.Terminating() || !o.Terminating()) }
	if o.Link != record.LinkCreator && encloses(o.ParentObject) {
		return o.ParentObject
	}
	// The leftovers in a Namespace that is kept on purpose are each reported separately.
	if namespace := rel.Objects.Latest(kube.RefTo(kube.Namespace, "", o.Namespace)); encloses(namespace) && !namespace.Kept() {
		return namespace
	}
	return nil
}

func reasonForSurvival(rel *Release, s *Survivor) SurvivalReason {
	switch {
	case s.Terminating() && rel.StuckOn(s) == nil:
		return StillTerminating
	case s.Terminating():
		return StuckOnFinalizer
	case len(rel.DeadBackends(s.Object)) > 0:
		return CallsDeletedService
	case s.IsHook() && rel.Environment.Traits.RunsHooks:
		return UntrackedHook
	case s.Kept(), rel.installerLeaves(s.Object):
		return KeptByPolicy
	case s.Is(kube.PVC), s.Is(kube.PV):
		return RetainedStorage
	}
	return NeverDeleted
}

// installerLeaves reports whether the installer leaves one of the chart's objects on purpose.
// Helm leaves an object whose resource policy has any value, and not only "keep".
func (rel *Release) installerLeaves(o *Object) bool {
	if o.Manifest == nil {
		return false
	}
	_, hasPolicy := o.Meta.Annotations[kube.KeepAnnotation]
	return hasPolicy || o.Manifest.FromCRDs || o.Is(kube.CRD) && rel.Environment.Traits.KeepsCRDs
}

// ShouldBeGone reports whether the uninstall is expected to remove an object.
func (rel *Release) ShouldBeGone(o *Object) bool {
	userExpectsRemoval := o.Party == record.PartyUser && o.Fate != record.FateKept && o.Fate != record.FateAny
	if samples := rel.SamplesBehind(o); len(samples) > 0 {
		if rel.staysForSample(o, samples) {
			return false
		}
		userExpectsRemoval = true
	}
	if !rel.Owns(o) && !userExpectsRemoval || o.Kind == "Event" || o.Link == record.LinkNamespace {
		return false
	}
	if o.Manifest != nil {
		return true
	}
	existedBefore := o.Created.At.IsZero()
	if existedBefore || kube.InEveryNamespace(o.Ref) {
		return false
	}
	if o.Is(kube.PV) && o.ParentObject != nil && !o.ParentObject.Survived() {
		// Once its PVC is gone, a provisioner removes such a PV in its own time, unless the PV is to be retained.
		policy := kube.Decode[corev1.PersistentVolume](o.State).Spec.PersistentVolumeReclaimPolicy
		return policy != corev1.PersistentVolumeReclaimDelete
	}
	return true
}

// DeadBackends returns the Services that are gone, among those that the API server calls because of an object.
func (rel *Release) DeadBackends(o *Object) []record.Ref {
	return slices.DeleteFunc(kube.BackendServices(o.Ref, o.State), func(service record.Ref) bool {
		if latest := rel.Objects.Latest(service); latest != nil {
			return latest.Survived()
		}
		// Outside the release's namespace, a Service may exist without having been recorded.
		return service.Namespace != rel.Namespace
	})
}

// StuckOn returns the object whose finalizer blocks a survivor's deletion: the survivor itself, or an object that it waits
// for. It returns nil if the control plane is only slow.
func (rel *Release) StuckOn(s *Survivor) *Object {
	candidates := append([]*Object{s.Object}, s.Dependents...)
	if s.Is(kube.CRD) {
		candidates = append(candidates, rel.Instances(s.Object)...)
	}
	if i := slices.IndexFunc(candidates, rel.isStuck); i >= 0 {
		return candidates[i]
	}
	return nil
}

// isStuck reports whether an object is terminating and has a finalizer that is not about to be removed.
func (rel *Release) isStuck(o *Object) bool {
	finalizers := o.BlockingFinalizers()
	if !o.Survived() || !o.Terminating() || len(finalizers) == 0 || o.IsFixture() {
		return false
	}
	if slices.Equal(finalizers, []string{kube.PVCProtectionFinalizer}) {
		pod := rel.MountingPod(o)
		return pod != nil && !pod.Terminating()
	}
	return true
}

// MountingPod returns a pod that still exists and mounts a PVC, or nil.
func (rel *Release) MountingPod(pvc *Object) *Object { return rel.mountingPods()[pvc.Ref] }

// indexMountingPods maps each PVC to a pod that still exists and mounts it.
func indexMountingPods(rel *Release) map[record.Ref]*Object {
	podByPVC := map[record.Ref]*Object{}
	for _, pod := range rel.Objects.OfKind(kube.Pod) {
		if !pod.Survived() {
			continue
		}
		for _, dependency := range kube.PodDependencies(pod.Namespace, pod.PodSpec()) {
			if kube.KindOf(dependency.Ref) == kube.PVC {
				podByPVC[dependency.Ref] = pod
			}
		}
	}
	return podByPVC
}
