package observe

import (
	"iter"
	"regexp"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// trace finds an object's parent in the chain of origin, and with it its party and release.
func (v *View) trace(o *Object) {
	if o.traced {
		return
	}
	o.traced, o.Party = true, record.PartyCluster // which also ends a cycle of owners
	switch {
	case o.Baseline:
	case o.Created.By.Party != "" && o.Created.By.User != record.UserHarness && isHelmRelease(o.Live):
		o.Party, o.Release = record.PartyHarness, o.Created.By.Release
	case o.Created.By.Party != "":
		o.Party, o.Release = o.Created.By.Party, o.Created.By.Release
	default:
		for link, parent := range v.candidates(o) {
			if parent == nil {
				continue
			}
			if v.trace(parent); parent.FromLifecycle() {
				o.Party, o.Release, o.Parent, o.Link = parent.Party, parent.Release, parent.UID, link
				return
			}
		}
	}
}

// candidates yields what an object may have come from, the most telling first.
func (v *View) candidates(o *Object) iter.Seq2[record.Link, *Object] {
	return func(yield func(record.Link, *Object) bool) {
		creator := v.creator(o.Created.By)
		if creator == nil && o.Is(kube.PVC) && !yield(record.LinkClaimTemplate, v.claimant(o)) {
			return
		}
		for _, uid := range o.Owners() {
			if !yield(record.LinkOwner, v.byUID[string(uid)]) {
				return
			}
		}
		_ = yield(record.LinkController, v.madeFor(o)) &&
			yield(record.LinkCreator, creator) &&
			yield(record.LinkNamespace, v.comesWith(o))
	}
}

// creator returns the pod, or else the account, that acted, if it is of this lifecycle.
func (v *View) creator(actor record.Actor) *Object {
	found := v.byUID[actor.Pod]
	if account, ok := kube.ServiceAccountOfUser(actor.User); ok && found == nil {
		found = v.Last(account)
	}
	if found == nil || found.Baseline {
		return nil
	}
	return found
}

// identify gives a pod's request the pod's party and release.
func (v *View) identify(actor record.Actor) record.Actor {
	if creator := v.creator(actor); creator != nil && creator.FromLifecycle() {
		actor.Party, actor.Release = creator.Party, creator.Release
	}
	return actor
}

var ordinal = regexp.MustCompile(`-\d+$`)

// claimant returns the StatefulSet that a claim is named after: TEMPLATE-SET-ORDINAL.
func (v *View) claimant(claim *Object) *Object {
	stem := ordinal.ReplaceAllString(claim.Name, "")
	for i, c := range stem {
		if c != '-' {
			continue
		}
		for _, set := range v.byName[kube.RefTo(kube.StatefulSet, claim.Namespace, stem[i+1:])] {
			for _, template := range kube.As[appsv1.StatefulSet](set.Live).Spec.VolumeClaimTemplates {
				if template.Name == stem[:i] && (set.Survived() || set.Gone.After(claim.seen.seen)) {
					return set
				}
			}
		}
	}
	return nil
}

// madeFor returns the object that a controller made this one for, without naming an owner.
func (v *View) madeFor(o *Object) *Object {
	field := func(path ...string) string { return kube.Field(o.Live, path...) }
	switch o.Resource.GroupKind().String() {
	case "PersistentVolume":
		return v.byUID[field("spec", "claimRef", "uid")]
	case "Endpoints":
		return v.contemporary(o, kube.RefTo(kube.Service, o.Namespace, o.Name))
	case "Secret":
		if v.creator(o.Created.By) == nil {
			return v.byUID[field("metadata", "annotations", corev1.ServiceAccountUIDKey)]
		}
	}
	return nil
}

// contemporary returns the object that had a name when o appeared.
func (v *View) contemporary(o *Object, ref record.Ref) *Object {
	for _, candidate := range v.byName[ref] {
		if candidate.Survived() || candidate.Gone.After(o.seen.seen) {
			return candidate
		}
	}
	return v.Last(ref)
}

// comesWith returns the namespace of an object that every namespace gets.
func (v *View) comesWith(o *Object) *Object {
	if !kube.InEveryNamespace(o.Ref) {
		return nil
	}
	return v.contemporary(o, kube.RefTo(kube.Namespace, "", o.Namespace))
}
