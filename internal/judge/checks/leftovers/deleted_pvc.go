package leftovers

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/lifecycle/lifecycle/internal/judge/analysis"
	"github.com/lifecycle/lifecycle/internal/judge/finding"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// deletedPVCs returns a note for each PVC that the chart renders and that the uninstall deleted, with its data.
func deletedPVCs(rel *index.Release) []*finding.Draft {
	uninstall := rel.Phase(record.PhaseUninstall)
	if rel.Probe != "" || !rel.Environment.Traits.HonoursKeep {
		return nil
	}
	var drafts []*finding.Draft
	for _, pvc := range rel.Objects.OfKind(kube.PVC) {
		deletedByUninstall := pvc.Deleted.By.User == record.UserInstaller && pvc.End().After(uninstall.Start)
		wasBound := kube.Decode[corev1.PersistentVolumeClaim](pvc.InstalledState()).Status.Phase == corev1.ClaimBound
		losesData := wasBound && !slices.ContainsFunc(pvc.Children, isRetainedVolume)
		if pvc.Manifest == nil || pvc.IsHook() || !deletedByUninstall || !losesData {
			continue
		}
		draft := finding.New(rel, pvc.Ref)
		draft.Severity = finding.Note
		draft.Where.UID = pvc.UID
		draft.Describe("takes-volume", "The uninstall deletes this PVC, and with it the data on its volume.")
		draft.AddOwnDeletion(pvc)
		analysis.AdviseKeeping(draft, pvc.Manifest)
		draft.AddAdvice("Do nothing if the data is meant to go with the release.")
		drafts = append(drafts, draft)
	}
	return drafts
}

func isRetainedVolume(o *index.Object) bool {
	policy := kube.Decode[corev1.PersistentVolume](o.State).Spec.PersistentVolumeReclaimPolicy
	return o.Is(kube.PV) && policy == corev1.PersistentVolumeReclaimRetain
}
