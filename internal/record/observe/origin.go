package observe

import (
	"regexp"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// traceOrigin sets an object's Party, Release, Parent and Link. The party says on whose behalf the object exists: for
// example the release under test, a required release, the scenario's user, or the cluster itself.
//
// An object that an installer or the harness created gets the party of that client. Any other object gets the party of its
// parent, which is the first of possibleParents that the lifecycle created. Without such a parent it is the cluster's.
func (v *View) traceOrigin(o *Object) {
	if o.originKnown {
		return
	}
	// Setting these first also ends the recursion if owner references form a cycle.
	o.originKnown = true
	o.Party = record.PartyCluster
	if o.Preexisting {
		return
	}
	if creator := o.Created.By; creator.Party != "" {
		o.Party = creator.Party
		o.Release = creator.Release
		// The installer creates the Secret in which Helm stores a release, but that Secret is not one of the chart's
		// objects, so it counts as the harness's. One that the harness itself created, as a fixture, keeps its party.
		if isHelmReleaseSecret(o.Live) && creator.User != record.UserHarness {
			o.Party = record.PartyHarness
		}
		return
	}
	for _, candidate := range v.possibleParents(o) {
		parent := candidate.object
		if parent == nil {
			continue
		}
		v.traceOrigin(parent)
		if parent.FromLifecycle() {
			o.Party = parent.Party
			o.Release = parent.Release
			o.Parent = parent.UID
			o.Link = candidate.link
			return
		}
	}
}

// possibleParent is an object that another object may have come from. The link says how.
type possibleParent struct {
	link record.Link
	// object is nil if the view has no parent with this link.
	object *Object
}

// possibleParents returns the objects that o may have come from, with the strongest evidence first.
func (v *View) possibleParents(o *Object) []possibleParent {
	var parents []possibleParent
	creator := v.podOrServiceAccountOf(o.Created.By)
	if creator == nil && o.Is(kube.PVC) {
		parents = append(parents, possibleParent{record.LinkClaimTemplate, v.statefulSetOf(o)})
	}
	for _, uid := range o.Owners() {
		parents = append(parents, possibleParent{record.LinkOwner, v.byUID[string(uid)]})
	}
	return append(parents,
		// LinkController means that a built-in controller created o for the parent, and set no owner reference.
		possibleParent{record.LinkController, v.implicitOwnerOf(o)},
		possibleParent{record.LinkCreator, creator},
		possibleParent{record.LinkNamespace, v.namespaceThatCameWith(o)},
	)
}

// podOrServiceAccountOf returns the pod whose token an actor used or, if that pod is not known, the actor's ServiceAccount.
// It returns nil if the view has neither, or if the object that it finds existed before the session began.
func (v *View) podOrServiceAccountOf(actor record.Actor) *Object {
	found := v.byUID[actor.Pod]
	if serviceAccount, ok := kube.ServiceAccountOfUser(actor.User); ok && found == nil {
		found = v.Last(serviceAccount)
	}
	if found == nil || found.Preexisting {
		return nil
	}
	return found
}

// withParty returns a copy of an actor that has the party and the release of its pod or ServiceAccount, if the lifecycle
// created that pod or ServiceAccount.
func (v *View) withParty(actor record.Actor) record.Actor {
	if object := v.podOrServiceAccountOf(actor); object != nil && object.FromLifecycle() {
		actor.Party = object.Party
		actor.Release = object.Release
	}
	return actor
}

var ordinalSuffix = regexp.MustCompile(`-\d+$`)

// statefulSetOf returns the StatefulSet that a PVC is named after, as TEMPLATE-STATEFULSET-ORDINAL, or nil.
//
// A StatefulSet that was seen only after the PVC matches too. The two kinds have separate watches, so the recorder may see a
// new PVC before the StatefulSet that it was created for.
func (v *View) statefulSetOf(pvc *Object) *Object {
	if !ordinalSuffix.MatchString(pvc.Name) {
		return nil
	}
	name := ordinalSuffix.ReplaceAllString(pvc.Name, "")
	// The names of the template and of the StatefulSet may both contain dashes, so each dash is tried as the separator.
	for i, c := range name {
		if c != '-' {
			continue
		}
		for _, set := range v.byName[kube.RefTo(kube.StatefulSet, pvc.Namespace, name[i+1:])] {
			if !set.wasGoneBy(pvc.watched.firstSeen) && hasClaimTemplate(set, name[:i]) {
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

// wasGoneBy reports whether the object had ceased to exist by a given time.
func (o *Object) wasGoneBy(t time.Time) bool {
	return !o.Survived() && !o.Gone.After(t)
}

// implicitOwnerOf returns the object that a controller created o for without setting an owner reference, or nil.
// That is the PVC of a PersistentVolume, the Service of an Endpoints, or the ServiceAccount of a token Secret.
func (v *View) implicitOwnerOf(o *Object) *Object {
	switch o.Resource.GroupKind().String() {
	case "PersistentVolume":
		return v.byUID[kube.Field(o.Live, "spec", "claimRef", "uid")]
	case "Endpoints":
		return v.findAtCreationOf(o, kube.RefTo(kube.Service, o.Namespace, o.Name))
	case "Secret":
		if v.podOrServiceAccountOf(o.Created.By) == nil {
			return v.byUID[kube.Field(o.Live, "metadata", "annotations", corev1.ServiceAccountUIDKey)]
		}
	}
	return nil
}

// findAtCreationOf returns the object that ref referred to when o was created. Objects that are deleted and created again
// share a ref, so it picks the oldest that was not yet gone. That one may have been seen after o, since each resource has
// its own watch. If all were gone it returns the newest, and if there never was one, nil.
func (v *View) findAtCreationOf(o *Object, ref record.Ref) *Object {
	for _, candidate := range v.byName[ref] {
		if !candidate.wasGoneBy(o.watched.firstSeen) {
			return candidate
		}
	}
	return v.Last(ref)
}

// namespaceThatCameWith returns o's Namespace if o is one of the objects that Kubernetes creates in every new namespace,
// such as the ServiceAccount "default". For any other object it returns nil.
func (v *View) namespaceThatCameWith(o *Object) *Object {
	if !kube.InEveryNamespace(o.Ref) {
		return nil
	}
	return v.findAtCreationOf(o, kube.RefTo(kube.Namespace, "", o.Namespace))
}
