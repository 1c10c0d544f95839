package leftovers

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/lifecycle/lifecycle/internal/judge/analysis"
	"github.com/lifecycle/lifecycle/internal/judge/checks"
	"github.com/lifecycle/lifecycle/internal/judge/describe"
	"github.com/lifecycle/lifecycle/internal/judge/finding"
	"github.com/lifecycle/lifecycle/internal/judge/remedy"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/pkg/record"
)

var _ = checks.Define(checks.Definition{
	Name:    "leftover-pvc",
	Summary: "A PVC or a PersistentVolume outlived the release.",
	Doc: `
A StatefulSet's PVCs are not part of the release, and neither are those that an operator creates, so Helm leaves them. They
go on costing money, and a later install under the same name finds the old data. The finding says where the PVC came from
and, if a cleanup hook's selector missed it, which labels differ.

Not a fault: a volume that the cluster's own StorageClass retains, and a PVC whose chart says that it stays: with
"whenDeleted: Retain" in the template or in the values, also behind a switch that is off, or with a value such as
"autoDelete: false". These are notes.

There are two remedies. Remove the PVC, which destroys its data, with "whenDeleted: Delete" in the StatefulSet's
persistentVolumeClaimRetentionPolicy or with a post-delete hook. Or declare that it stays, with "whenDeleted: Retain" or an
"allow" entry. "lifecycle fix" writes the first with --destroy-data, and the second with --keep-data.`,
	Run: eachSurvivor(index.RetainedStorage, func(rel *index.Release, survivor *index.Survivor, draft *finding.Draft) {
		if survivor.Is(kube.PV) {
			explainRetainedVolume(rel, survivor.Object, draft)
		} else {
			explainLeftoverPVC(rel, survivor.Object, draft)
		}
	}),
})

const allowVolumeToStay = `To keep it, say that it stays with an "allow" entry.`

func explainRetainedVolume(rel *index.Release, volume *index.Object, draft *finding.Draft) {
	className := kube.Decode[corev1.PersistentVolume](volume.State).Spec.StorageClassName
	class := rel.Manifests.Get(kube.RefTo(kube.StorageClass, "", className))
	draft.Describe("volume", "Its claim is gone, but its reclaim policy keeps the volume.")
	// The policy of a provisioned volume comes from its StorageClass, and the cluster's own class is not the chart's to change.
	if class == nil && volume.Link == record.LinkController {
		draft.Severity = finding.Note
	}
	draft.Advise("Set the reclaim policy to Delete.").Propose(remedy.SetField(class, "reclaimPolicy", "Delete"))
	draft.WarnOfDataLoss(allowVolumeToStay)
}

func explainLeftoverPVC(rel *index.Release, pvc *index.Object, draft *finding.Draft) {
	statefulSet := analysis.StatefulSetOf(pvc)
	if statefulSet != nil {
		draft.Describe("claim-template", "It came from a StatefulSet's volumeClaimTemplates, and %s does not delete such claims.",
			describe.Installer(rel))
	} else {
		describeNotRendered(rel, draft, pvc)
	}
	retainedOnPurpose := isPVCOfChartsStatefulSet(pvc) &&
		analysis.WrittenPVCRetention(statefulSet.Manifest) == appsv1.RetainPersistentVolumeClaimRetentionPolicyType
	switch {
	case retainedOnPurpose:
		draft.Describe("by-design", "It stays by design: its StatefulSet says whenDeleted: Retain.").AdviseNothing()
	case blameDeleteHook(rel, draft, pvc) || blameSelector(rel, draft, pvc):
		draft.WarnOfDataLoss(allowVolumeToStay)
	case analysis.RetainsPVCsByValues(statefulSet) != nil:
		describeDeclaration(draft, analysis.RetainsPVCsByValues(statefulSet))
	case analysis.LeavesPVCsByDefault(statefulSet):
		analysis.AdviseDeletingPVCs(rel, draft, statefulSet)
		draft.WarnOfDataLoss("To keep it, say so with whenDeleted: Retain.")
		draft.ProposeToKeepData(remedy.RetainPVCsOfStatefulSet(statefulSet.Manifest))
	default:
		draft.Advise("%s, or give it an owner in the release.", analysis.DeleteInHookAdvice(rel, pvc)).Propose(cleanupHook(rel, pvc))
		draft.WarnOfDataLoss(allowVolumeToStay)
	}
}

// describeDeclaration makes a draft the note for a PVC of which the chart's values say that it stays.
func describeDeclaration(draft *finding.Draft, setting *record.Choice) {
	draft.AdviseNothing()
	if setting.Effect == record.EffectRetainPVCs {
		draft.Describe("declared", "It stays by design: the chart's values say whenDeleted: Retain.")
		draft.AddFact("with %s=%s, its StatefulSet says so too", setting.Key, setting.Value)
		return
	}
	draft.Describe("declared", "It stays by design: the chart leaves its deletion to the value %s.", setting.Key)
	draft.AddAdvice("With `%s=%s` the uninstall deletes it, and its data.", setting.Key, setting.Value)
}
