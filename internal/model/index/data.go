package index

import (
	"slices"

	"github.com/lifecycle/lifecycle/internal/model/kube"
)

// LeavesPVC reports whether a PVC of the release, or one that its user made, was not deleted by the end of the lifecycle.
func (rel *Release) LeavesPVC() bool {
	return slices.ContainsFunc(rel.Objects.OfKind(kube.PVC), func(pvc *Object) bool {
		return pvc.End().IsZero() && (rel.Owns(pvc) || rel.ShouldBeGone(pvc))
	})
}

// HoldsData reports whether removing an object may destroy what cannot be made again.
// A Secret does if a PVC stays, since it may hold the key or the password to that.
func (rel *Release) HoldsData(o *Object) bool {
	return kube.HoldsData(kube.KindOf(o.Ref)) || o.Is(kube.Secret) && rel.LeavesPVC()
}
