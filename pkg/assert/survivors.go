package assert

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/lifecycle/lifecycle/pkg/record"
)

// survivor is an object that outlived the release, with those that only stay because it does.
type survivor struct {
	*object
	folded []*object
}

// unsettled is where sortSurvivors puts what is still on its way out, and is no finding.
const unsettled = ""

// sortSurvivors gives each surviving object to exactly one check.
func (v *view) sortSurvivors() map[string][]*survivor {
	blocked := v.uninstallBlocked()
	left := map[*object]*survivor{}
	for _, o := range v.objects {
		// An uninstall that removed nothing is one finding, not one for each object.
		if o.Survived() && v.shouldBeGone(o) && (!blocked || isHook(o.top())) {
			left[o] = &survivor{object: o}
		}
	}
	var tops []*survivor
	for _, o := range v.objects {
		if left[o] == nil {
			continue
		}
		// A Namespace can be its own contents' child, so the walk needs a bound.
		top := o
		for range 32 {
			holder := v.holder(top, left)
			if holder == nil || holder == o {
				break
			}
			top = holder
		}
		if top == o {
			tops = append(tops, left[o])
		} else {
			left[top].folded = append(left[top].folded, o)
		}
	}
	sorted := map[string][]*survivor{}
	for _, s := range tops {
		check := v.checkFor(s)
		sorted[check] = append(sorted[check], s)
	}
	return sorted
}

func (v *view) shouldBeGone(o *object) bool {
	switch {
	case o.Party != record.PartyRelease && (o.Party != record.PartyUser || o.Fate == record.FateKept):
		return false
	case o.Created.At.IsZero() && o.manifest == nil, o.Kind == "Event", o.Link == record.LinkNamespace:
		return false
	case kindOf(o.Ref) == configMapKind && o.Name == "kube-root-ca.crt", kindOf(o.Ref) == accountKind && o.Name == "default" && o.manifest == nil:
		return false
	case kindOf(o.Ref) == volumeKind && o.manifest == nil && o.parent != nil && !o.parent.Survived():
		// A provisioner removes such a volume in its own time.
		return decode[corev1.PersistentVolume](o.State).Spec.PersistentVolumeReclaimPolicy != corev1.PersistentVolumeReclaimDelete
	}
	return true
}

// holder returns the survivor that an object is folded into, or nil.
func (v *view) holder(o *object, left map[*object]*survivor) *object {
	// What is stuck would stay even if its parent went.
	holds := func(parent *object) bool { return left[parent] != nil && (terminating(parent) || !terminating(o)) }
	if o.Link != record.LinkCreator && holds(o.parent) {
		return o.parent
	}
	// A namespace that is kept on purpose does not excuse its contents.
	if namespace := v.latest(refTo(namespaceKind, "", o.Namespace)); holds(namespace) && !kept(namespace) {
		return namespace
	}
	return nil
}

func (v *view) checkFor(s *survivor) string {
	_, hasPolicy := s.meta.Annotations[keepAnnotation]
	switch {
	case terminating(s.object) && v.stuckOn(s) == nil:
		return unsettled
	case terminating(s.object):
		return stuckFinalizer
	case len(v.deadBackends(s.object)) > 0:
		return deadWebhook
	case isHook(s.object) && v.usesHelm():
		return leftoverHook
	case kept(s.object), s.manifest != nil && (hasPolicy || s.manifest.FromCRDs):
		return keepPolicy
	case kindOf(s.Ref) == claimKind || kindOf(s.Ref) == volumeKind:
		return leftoverPVC
	}
	return leftover
}

// eachSurvivor makes a check out of a function that words the finding for one survivor.
func eachSurvivor(check string, word func(*view, *survivor, *fault)) func(*view) []*fault {
	return func(v *view) []*fault {
		var found []*fault
		for _, s := range v.survivors()[check] {
			f := v.newFault(s.Ref, "")
			if s.manifest != nil {
				f.Object = v.landed(s.manifest)
			}
			f.survivor, f.Where.UID = s.object, s.UID
			if source := s.origin(); source != nil {
				f.Source = source.Source
			}
			if s.manifest != nil {
				f.About = about(s.manifest)
			}
			v.prove(f, s.Created.At, "created: %s", v.originText(s.object))
			word(v, s, f)
			if len(s.folded) > 0 {
				f.state("with it: %s", some(names(s.folded)))
			}
			found = append(found, f)
		}
		return found
	}
}

func names(objects []*object) []string {
	all := make([]string, len(objects))
	for i, o := range objects {
		all[i] = o.String()
	}
	slices.Sort(all)
	return all
}

// originText writes the chain of origin, without the pods and ReplicaSets that nobody wrote.
func (v *view) originText(o *object) string {
	var steps []string
	for _, link := range o.chain() {
		if link == o || link.Link != record.LinkOwner || link.Kind != "Pod" && link.Kind != "ReplicaSet" {
			steps = append(steps, link.String())
		}
	}
	if o.Party == record.PartyUser {
		steps = append(steps, "afterInstall")
	} else {
		steps = append(steps, "release")
	}
	slices.Reverse(steps)
	return strings.Join(steps, " → ")
}

// cleaners returns the delete hooks that have the right to remove an object.
func (v *view) cleaners(o *object) []*hookRun {
	var all []*hookRun
	for _, h := range v.hooks {
		if h.deletes() && v.may(h.account(), o.Ref, "delete", "deletecollection") {
			all = append(all, h)
		}
	}
	return all
}

// suspectCleaners blames a leftover on a delete hook that was meant to remove
// it and did not work. It returns whether there is one.
func (v *view) suspectCleaners(f *fault, o *object) bool {
	for _, h := range v.hooks {
		if !h.deletes() {
			continue
		}
		refused := slices.ContainsFunc(v.denials().of[h.ref], func(d *denial) bool { return d.Resource == v.resource(o.Ref) && d.Verb != "watch" })
		if refused || h.broken() && v.may(h.account(), o.Ref, "delete", "deletecollection") {
			f.suspectTrouble(h.ref)
			f.suspect(h.ref, uninstallFailed)
			f.remedy(v.template(h.manifest).place(-1), "Mend %s, the hook that should remove it.", h.ref)
			return true
		}
	}
	return false
}

// deleteAdvice says how a hook of some event would remove an object.
func (v *view) deleteAdvice(ref record.Ref, event string) string {
	kind := strings.ToLower(ref.Kind)
	if strings.Contains(ref.Group, ".") && !strings.HasSuffix(ref.Group, ".k8s.io") {
		kind += "." + ref.Group
	}
	command := "kubectl delete " + kind + " " + v.templated(ref.Name)
	if ref.Namespace != "" && ref.Namespace != v.Release.Namespace {
		command += " -n " + ref.Namespace
	}
	return "Run `" + command + " --ignore-not-found` in a `" + event + "` hook that may get, list, watch and delete it"
}
