package analysis

import (
	"regexp"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/lifecycle/lifecycle/internal/judge/finding"
	"github.com/lifecycle/lifecycle/internal/judge/remedy"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// StatefulSetOf returns the StatefulSet from whose volumeClaimTemplates a PVC was made, or nil.
func StatefulSetOf(pvc *index.Object) *index.Object {
	if pvc.ParentObject != nil && pvc.ParentObject.Is(kube.StatefulSet) {
		return pvc.ParentObject
	}
	return nil
}

// WrittenPVCRetention returns the "whenDeleted" policy that the chart gives a StatefulSet, or "" if it gives none.
// It reads the manifest, because the API server fills in Retain by default.
func WrittenPVCRetention(statefulSet *record.Manifest) appsv1.PersistentVolumeClaimRetentionPolicyType {
	if policy := kube.Decode[appsv1.StatefulSet](statefulSet.Body).Spec.PersistentVolumeClaimRetentionPolicy; policy != nil {
		return policy.WhenDeleted
	}
	return ""
}

// LeavesPVCsByDefault reports whether a StatefulSet, which may be nil, is the chart's and does not say what becomes of its PVCs.
func LeavesPVCsByDefault(statefulSet *index.Object) bool {
	return statefulSet != nil && statefulSet.Manifest != nil && WrittenPVCRetention(statefulSet.Manifest) == ""
}

// saysWhetherToKeep matches the name of a switch that is itself a decision about data, such as "autoDeletePVC" or "keepClaims".
var saysWhetherToKeep = regexp.MustCompile(`(?i)(keep|retain|delet|remov|preserv)[^.]*(\.enabled?)?$`)

// RetainsPVCsByValues returns the value by which a chart declares that the PVCs of a StatefulSet stay, although the
// StatefulSet does not say so. It returns nil if there is none. The StatefulSet may be nil.
func RetainsPVCsByValues(statefulSet *index.Object) *record.Choice {
	if !LeavesPVCsByDefault(statefulSet) {
		return nil
	}
	if deletes := remedy.ChoiceWith(statefulSet.Manifest, record.EffectDeletePVCs); deletes != nil {
		if saysWhetherToKeep.MatchString(deletes.Key) {
			return deletes
		}
		return nil
	}
	return remedy.ChoiceWith(statefulSet.Manifest, record.EffectRetainPVCs)
}

// AdviseDeletingPVCs advises a retention policy under which the PVCs of a StatefulSet are deleted together with it.
func AdviseDeletingPVCs(rel *index.Release, draft *finding.Draft, statefulSet *index.Object) {
	draft.Advise("Set `whenDeleted: Delete` in the %s of %s, so that the PVCs go with it.", remedy.PVCRetentionField,
		statefulSet.Ref)
	if setting := remedy.ChoiceWith(statefulSet.Manifest, record.EffectDeletePVCs); setting != nil {
		draft.AddAdvice("The chart does that with the value `%s=%s`.", setting.Key, setting.Value)
	} else if remedy.PVCRetentionIsTurnedOff(rel, statefulSet.Manifest) {
		draft.AddAdvice("The template has that field behind a condition; turn it on in the values.")
	}
	draft.Propose(remedy.DeletePVCsWithStatefulSet(statefulSet.Manifest))
}
