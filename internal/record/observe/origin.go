package observe

import (
	"iter"
	"regexp"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// traceOrigin finds out which party and release an object belongs to. An object that one of our own
// clients created belongs to that client's party. Any other belongs to the party of the object that it came from.
func (v *View) traceOrigin(o *Object) {
	if o.originKnown {
		return
	}
	// Setting these first also ends the recursion if owner references form a cycle.
	o.originKnown = true
	o.Party = record.PartyCluster
	if o.Baseline {
		return
	}
	if creator := o.Created.By; creator.Party != "" {
		o.Party = creator.Party
		o.Release = creator.Release
		if isHelmReleaseSecret(o.Live) && creator.User != record.UserHarness {
			o.Party = record.PartyHarness
		}
		return
	}
	for link, parent := range v.possibleParents(o) {
		if parent == nil {
			continue
		}
		v.traceOrigin(parent)
		if parent.FromLifecycle() {
			o.Party = parent.Party
			o.Release = parent.Release
			o.Parent = parent.UID
			o.Link = link
			return
		}
	}
}

// possibleParents yields the objects that an object may have come from, best evidence first. Some are nil.
func (v *View) possibleParents(o *Object) iter.Seq2[record.Link, *Object] {
	return func(yield func(record.Link, *Object) bool) {
		creator := v.podOrServiceAccountOf(o.Created.By)
		if creator == nil && o.Is(kube.PVC) && !yield(record.LinkClaimTemplate, v.statefulSetOf(o)) {
			return
		}
		for _, uid := range o.Owners() {
			if !yield(record.LinkOwner, v.byUID[string(uid)]) {
				return
			}
		}
		if yield(record.LinkController, v.implicitOwnerOf(o)) && yield(record.LinkCreator, creator) {
			yield(record.LinkNamespace, v.namespaceIfDefaultObject(o))
		}
	}
}

// podOrServiceAccountOf returns the pod that an actor is, or else its ServiceAccount.
// It returns nil if the actor is neither, or was there before the session began.
func (v *View) podOrServiceAccountOf(actor record.Actor) *Object {
	found := v.byUID[actor.Pod]
	if serviceAccount, ok := kube.ServiceAccountOfUser(actor.User); ok && found == nil {
		found = v.Last(serviceAccount)
	}
	if found == nil || found.Baseline {
		return nil
	}
	return found
}

// withParty returns an actor with the party and the release of its pod or ServiceAccount.
func (v *View) withParty(actor record.Actor) record.Actor {
	if object := v.podOrServiceAccountOf(actor); object != nil && object.FromLifecycle() {
		actor.Party = object.Party
		actor.Release = object.Release
	}
	return actor
}

var ordinalSuffix = regexp.MustCompile(`-\d+$`)

// statefulSetOf returns the StatefulSet that a PVC is named after, as TEMPLATE-STATEFULSET-ORDINAL, or nil.
func (v *View) statefulSetOf(pvc *Object) *Object {
	name := ordinalSuffix.ReplaceAllString(pvc.Name, "")
	// Both parts may contain dashes, so each dash is tried as the one between them.
	for i, c := range name {
		if c != '-' {
			continue
		}
		for _, set := range v.byName[kube.RefTo(kube.StatefulSet, pvc.Namespace, name[i+1:])] {
			if set.outlivesCreationOf(pvc) && hasClaimTemplate(set, name[:i]) {
				return set
			}
		}
	}
	return nil
}

func hasClaimTemplate(statefulSet *Object, name string) bool {
	for _, template := range kube.As[appsv1.StatefulSet](statefulSet.Live).Spec.VolumeClaimTemplates {
		if template.Name == name {
			return true
		}
	}
	return false
}

// outlivesCreationOf reports whether o was not yet gone when another object appeared.
func (o *Object) outlivesCreationOf(other *Object) bool {
	return o.Survived() || o.Gone.After(other.watched.firstSeen)
}

// implicitOwnerOf returns the object that a controller created o for without setting an owner reference, or nil.
// That is the PVC of a PersistentVolume, the Service of an Endpoints, or the ServiceAccount of a token Secret.
func (v *View) implicitOwnerOf(o *Object) *Object {
	switch o.Resource.GroupKind().String() {
	case "PersistentVolume":
		return v.byUID[kube.Field(o.Live, "spec", "claimRef", "uid")]
	case "Endpoints":
		return v.namedAtCreationOf(o, kube.RefTo(kube.Service, o.Namespace, o.Name))
	case "Secret":
		if v.podOrServiceAccountOf(o.Created.By) == nil {
			return v.byUID[kube.Field(o.Live, "metadata", "annotations", corev1.ServiceAccountUIDKey)]
		}
	}
	return nil
}

// namedAtCreationOf returns the object that had a name when o appeared, or else the last that had it, or nil.
func (v *View) namedAtCreationOf(o *Object, ref record.Ref) *Object {
	for _, candidate := range v.byName[ref] {
		if candidate.outlivesCreationOf(o) {
			return candidate
		}
	}
	return v.Last(ref)
}

// namespaceIfDefaultObject returns the Namespace of an object that Kubernetes creates in every namespace, or nil.
func (v *View) namespaceIfDefaultObject(o *Object) *Object {
	if !kube.InEveryNamespace(o.Ref) {
		return nil
	}
	return v.namedAtCreationOf(o, kube.RefTo(kube.Namespace, "", o.Namespace))
}
