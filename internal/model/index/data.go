package index

import (
	"slices"

	"github.com/lifecycle/lifecycle/internal/model/kube"
)

// LeavesPVC reports whether a PVC of the release, or one that the scenario created and expects the uninstall to remove, was
// not deleted by the end of the lifecycle.
func (rel *Release) LeavesPVC() bool {
	return slices.ContainsFunc(rel.Objects.OfKind(kube.PVC), func(pvc *Object) bool {
		return pvc.End().IsZero() && (rel.Owns(pvc) || rel.ShouldBeGone(pvc))
	})
}

// HoldsData reports whether deleting an object may destroy data that cannot be recreated. A Secret counts if a PVC survives,
// since the Secret may hold the key or the password for the data on that PVC.
func (rel *Release) HoldsData(o *Object) bool {
	return kube.HoldsData(kube.KindOf(o.Ref)) || o.Is(kube.Secret) && rel.LeavesPVC()
}
