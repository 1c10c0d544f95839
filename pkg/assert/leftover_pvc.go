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
			f.Message = "It came from the volumeClaimTemplates of " + set.String() + ", and Helm does not delete such claims."
		case s.Party == record.PartyUser:
			f.Message = "The scenario says that the uninstall removes it, but nothing did."
		default:
			f.Message = "It was made at run time, so Helm does not know of it."
		}
		switch {
		case set != nil && set.manifest != nil && retention(set.manifest) == appsv1.RetainPersistentVolumeClaimRetentionPolicyType:
			f.Severity, f.Message = Note, "It stays by design: "+set.String()+" says whenDeleted: Retain."
			f.remedy(edit{}, "Nothing, if that is meant.")
		case v.suspectCleaners(f, s.object), v.missedBySelector(f, s.object):
			f.addToFix(declare)
		case set != nil && set.manifest != nil && retention(set.manifest) == "":
			f.remedy(v.template(set.manifest).deleteClaims(), "Have Kubernetes delete the claims with %s. If they should stay, say so with whenDeleted: Retain.", set)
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

// deleteClaims makes a StatefulSet take its claims with it.
func (t template) deleteClaims() edit {
	const key = "persistentVolumeClaimRetentionPolicy"
	policy := t.path("spec", key)
	switch {
	case decode[appsv1.StatefulSet](t.manifest.Body).Spec.PersistentVolumeClaimRetentionPolicy == nil:
		return t.nest(t.path("spec"), key+":", "  whenDeleted: Delete")
	case retention(t.manifest) == "":
		return t.nest(policy, "whenDeleted: Delete")
	}
	return t.setValue(t.path("spec", key, "whenDeleted"), "Delete")
}
