package assert

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/lifecycle/lifecycle/pkg/record"
)

var leftoverPVCCheck = definition{
	name:    leftoverPVC,
	summary: "A claim or a volume outlived the release.",
	doc: `A StatefulSet's claims are not part of the release, and neither are those that an operator makes, so Helm leaves them. They go on costing money, and a later install under the same name finds the old data. The finding says where the claim came from and, if a cleanup hook's selector missed it, which labels differ.

Not a fault: "whenDeleted: Retain" written in the chart, and a volume that the cluster's own StorageClass retains. These are notes.

There are two remedies. Remove the claim, with "whenDeleted: Delete" in the StatefulSet's persistentVolumeClaimRetentionPolicy or with a post-delete hook. Or declare that it stays, with "whenDeleted: Retain" or an "allow" entry.`,
	run: eachSurvivor(leftoverPVC, func(v *view, s *survivor, f *fault) {
		const declare = " If it should stay, say so with an \"allow\" entry."
		if kindOf(s.Ref) == volumeKind {
			class := decode[corev1.PersistentVolume](s.State).Spec.StorageClassName
			t := v.template(v.manifest(refTo(storageClassKind, "", class)))
			f.Message = "Its claim is gone, but its reclaim policy keeps the volume."
			if t.manifest == nil && s.Link == record.LinkController {
				f.Severity = Note
			}
			f.remedy(t.setValue(t.path("reclaimPolicy"), "Delete"), "Set the reclaim policy to Delete."+declare)
			return
		}
		set := claimMaker(s.object)
		switch {
		case set != nil:
			f.Message = "It came from a StatefulSet's volumeClaimTemplates, and Helm does not delete such claims."
		case s.Party == record.PartyUser:
			f.Message = "The scenario says that the uninstall removes it, but nothing did."
		default:
			f.Message = "It was made at run time, so Helm does not know of it."
		}
		switch {
		case set != nil && set.manifest != nil && retention(set.manifest) == appsv1.RetainPersistentVolumeClaimRetentionPolicyType:
			f.Severity, f.Message = Note, "It stays by design: its StatefulSet says whenDeleted: Retain."
			f.remedy(edit{}, "Nothing, if that is meant.")
		case v.suspectCleaners(f, s.object), v.missedBySelector(f, s.object):
			f.addToFix(declare)
		case set != nil && set.manifest != nil && retention(set.manifest) == "":
			v.deleteClaims(f, set)
			f.addToFix(" If they should stay, say so with whenDeleted: Retain.")
		default:
			f.remedy(edit{}, "%s, or give it an owner in the release."+declare, v.deleteAdvice(s.Ref, "post-delete"))
		}
	}),
}

// claimMaker returns the StatefulSet that a claim was made for, or nil.
func claimMaker(claim *object) *object {
	if claim.parent != nil && kindOf(claim.parent.Ref) == statefulSetKind {
		return claim.parent
	}
	return nil
}

// retention reads the manifest, since the API server fills in Retain by default.
func retention(set *record.Manifest) appsv1.PersistentVolumeClaimRetentionPolicyType {
	if policy := decode[appsv1.StatefulSet](set.Body).Spec.PersistentVolumeClaimRetentionPolicy; policy != nil {
		return policy.WhenDeleted
	}
	return ""
}

// deleteClaims has a StatefulSet that is silent on the matter take its claims with it.
func (v *view) deleteClaims(f *fault, set *object) {
	const key, advice = "persistentVolumeClaimRetentionPolicy", "Set `whenDeleted: Delete` in the %s of %s, so that the claims go with it."
	t := v.template(set.manifest)
	switch line := t.find(key + ":"); {
	case decode[appsv1.StatefulSet](set.manifest.Body).Spec.PersistentVolumeClaimRetentionPolicy != nil:
		f.remedy(t.nest(line, "whenDeleted: Delete"), advice, key, set)
	case line >= 0: // a second one would be a duplicate key
		f.remedy(t.place(line), advice+" The template has that field behind a condition; turn it on in the values.", key, set)
	default:
		f.remedy(t.nest(t.path("spec"), key+":", "  whenDeleted: Delete"), advice, key, set)
	}
}
