package judge

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/lifecycle/lifecycle/internal/judge/remedy/edit"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/pkg/record"
)

const leftoverPVC = "leftover-pvc"

var _ = define(definition{
	name:    leftoverPVC,
	summary: "A claim or a volume outlived the release.",
	doc: `A StatefulSet's claims are not part of the release, and neither are those that an operator makes, so Helm leaves them. They go on costing money, and a later install under the same name finds the old data. The finding says where the claim came from and, if a cleanup hook's selector missed it, which labels differ.

Not a fault: "whenDeleted: Retain" written in the chart, and a volume that the cluster's own StorageClass retains. These are notes.

There are two remedies. Remove the claim, which destroys its data, with "whenDeleted: Delete" in the StatefulSet's persistentVolumeClaimRetentionPolicy or with a post-delete hook. Or declare that it stays, with "whenDeleted: Retain" or an "allow" entry.`,
	run: eachSurvivor(index.RetainedStorage, func(rel *index.Release, s *index.Survivor, f *fault) {
		const declare = "To keep it, say that it stays with an \"allow\" entry."
		if s.Is(kube.PV) {
			class := kube.Decode[corev1.PersistentVolume](s.State).Spec.StorageClassName
			t := template(rel, rel.Manifests.Get(kube.RefTo(kube.StorageClass, "", class)))
			f.is("volume", "Its claim is gone, but its reclaim policy keeps the volume.")
			if t.Manifest == nil && s.Link == record.LinkController {
				f.Severity = Note
			}
			f.remedy(t.SetValue(t.Path("reclaimPolicy"), "Delete"), "Set the reclaim policy to Delete.")
			f.destroys(declare)
			return
		}
		set := claimMaker(s.Object)
		switch {
		case set != nil:
			f.is("claim-template", "It came from a StatefulSet's volumeClaimTemplates, and Helm does not delete such claims.")
		case s.Party == record.PartyUser:
			f.is("after-install", "The scenario says that the uninstall removes it, but nothing did.")
		default:
			f.is("run-time", "It was made at run time, so Helm does not know of it.")
		}
		switch {
		case set != nil && set.Manifest != nil && retention(set.Manifest) == appsv1.RetainPersistentVolumeClaimRetentionPolicyType:
			f.is("by-design", "It stays by design: its StatefulSet says whenDeleted: Retain.").Severity = Note
			f.remedy(edit.Change{}, "Nothing, if that is meant.")
		case suspectCleaners(rel, f, s.Object), missedBySelector(rel, f, s.Object):
			f.destroys(declare)
		case set != nil && set.Manifest != nil && retention(set.Manifest) == "":
			deleteClaims(rel, f, set)
			f.destroys("To keep it, say so with whenDeleted: Retain.")
		default:
			f.remedy(cleanupHook(rel, s.Object), "%s, or give it an owner in the release.", deleteAdvice(rel, s.Ref))
			f.destroys(declare)
		}
	}),
})

// claimMaker returns the StatefulSet that a claim was made for, or nil.
func claimMaker(claim *index.Object) *index.Object {
	if claim.ParentObject != nil && claim.ParentObject.Is(kube.StatefulSet) {
		return claim.ParentObject
	}
	return nil
}

// retention reads the manifest, since the API server fills in Retain by default.
func retention(set *record.Manifest) appsv1.PersistentVolumeClaimRetentionPolicyType {
	if policy := kube.Decode[appsv1.StatefulSet](set.Body).Spec.PersistentVolumeClaimRetentionPolicy; policy != nil {
		return policy.WhenDeleted
	}
	return ""
}

// deleteClaims has a StatefulSet that is silent on the matter take its claims with it.
func deleteClaims(rel *index.Release, f *fault, set *index.Object) {
	const key, advice = "persistentVolumeClaimRetentionPolicy", "Set `whenDeleted: Delete` in the %s of %s, so that the claims go with it."
	t := template(rel, set.Manifest)
	switch line := t.Find(key + ":"); {
	case kube.Decode[appsv1.StatefulSet](set.Manifest.Body).Spec.PersistentVolumeClaimRetentionPolicy != nil:
		f.remedy(t.Nest(line, "whenDeleted: Delete"), advice, key, set)
	case line >= 0: // a second one would be a duplicate key
		f.remedy(t.Place(line), advice+" The template has that field behind a condition; turn it on in the values.", key, set)
		if changes := t.SwitchOn(line, "whenDeleted", "Delete"); changes != nil {
			f.changes = nil
			f.change(changes...)
		}
	default:
		f.remedy(t.Nest(t.Path("spec"), key+":", t.Indent()+"whenDeleted: Delete"), advice, key, set)
	}
}
