package gaps

import (
	"slices"

	"github.com/lifecycle/lifecycle/internal/judge/finding"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// couldHaveCreated reports whether a pod that did not really run had the permission, through its ServiceAccount, to create the
// missing object of a finding.
func couldHaveCreated(rel *index.Release, serviceAccount record.Ref, draft *finding.Draft) bool {
	return draft.Awaited != nil && rel.RBAC().May(serviceAccount, *draft.Awaited, "create")
}

// couldHaveCleanedUp reports whether a pod that did not really run had the permission, through its ServiceAccount, to remove
// or restore the object that a finding reports as left behind.
func couldHaveCleanedUp(rel *index.Release, serviceAccount record.Ref, draft *finding.Draft) bool {
	if draft.Survivor == nil || draft.ProvenByManifests {
		return false
	}
	mayUpdate := func() bool { return rel.RBAC().May(serviceAccount, draft.Survivor.Ref, "patch", "update") }
	switch draft.Cleanup {
	case finding.RevertChange:
		return mayUpdate()
	case finding.RemoveFinalizer:
		return rel.RBAC().CanWrite(serviceAccount)
	case finding.DeleteHookObject:
		return mayDeleteObjectOrOrigin(rel, serviceAccount, draft.Survivor)
	default:
		return mayDeleteObjectOrOrigin(rel, serviceAccount, draft.Survivor) || mayUpdate()
	}
}

// mayDeleteObjectOrOrigin reports whether a ServiceAccount may delete an object or something that the object came from,
// such as its owner or an operator's custom resource. Deleting the pod or Job that created an object does not remove it.
func mayDeleteObjectOrOrigin(rel *index.Release, serviceAccount record.Ref, object *index.Object) bool {
	return slices.ContainsFunc(object.OriginChain(), func(o *index.Object) bool {
		removesObject := o == object || !kube.IsJobOrPod(o.Ref)
		return removesObject && rel.RBAC().May(serviceAccount, o.Ref, "delete", "deletecollection")
	})
}
