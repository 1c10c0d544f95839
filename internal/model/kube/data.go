package kube

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/lifecycle/lifecycle/pkg/record"
)

// CleanupValuesKey is the key of the values that configure the hook which "lifecycle fix" adds to a chart.
const CleanupValuesKey = "removeLeftovers"

// DataKinds are the built-in kinds whose objects hold data, or whose deletion also deletes objects that hold data.
var DataKinds = []schema.GroupKind{PVC, PV, CRD, Namespace, StatefulSet}

// HoldsData reports whether deleting an object of a kind may destroy data that cannot be recreated. That is true of any
// custom resource, which may be a database or a VolumeSnapshot. It returns false for a Secret, since the answer depends on
// whether a PVC survives: see index.Release.HoldsData.
func HoldsData(kind schema.GroupKind) bool {
	return slices.Contains(DataKinds, kind) || IsCustomGroup(kind.Group)
}

// OutlastsInstall reports whether a hook's object is still there once the release is installed or upgraded.
func OutlastsInstall(hook *record.Hook) bool {
	runsOnInstall := hook.On("pre-install", "post-install", "pre-upgrade", "post-upgrade")
	return runsOnInstall && !slices.Contains(hook.DeletePolicies, HookSucceeded)
}
