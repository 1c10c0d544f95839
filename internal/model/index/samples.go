package index

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// Samples returns the custom resources that the harness gave the release's operator.
func (l *Lifecycle) Samples() []*Object { return l.Objects.samples }

// SamplesBehind returns the samples that an object may exist for. That is the object itself, or the sample in its chain of
// origin. For an object that a controller created without an owner, it is the samples that were there then: those that the
// object mentions, or else all.
func (l *Lifecycle) SamplesBehind(o *Object) []*Object {
	if len(l.Samples()) == 0 {
		return nil
	}
	chain := o.OriginChain()
	if root := chain[len(chain)-1]; root.Sample != nil {
		return []*Object{root}
	}
	for _, step := range slices.Backward(chain) {
		samples := l.SamplesAt(step.Created)
		mentioned := slices.DeleteFunc(slices.Clone(samples), func(sample *Object) bool {
			return !strings.Contains(fmt.Sprint(step.Name, step.Meta.Labels, step.Meta.Annotations), sample.Name)
		})
		if len(mentioned) > 0 {
			return mentioned
		}
		if len(samples) > 0 {
			return samples
		}
	}
	return nil
}

// SamplesAt returns the samples that a controller may have made a write for: the last of each kind that had been created by then.
// It returns none for a write that no pod, or a hook, made.
func (l *Lifecycle) SamplesAt(write record.Act) []*Object {
	pod := l.Objects.Pod(write.By.Pod)
	if pod == nil || pod.BelongsToHook() {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(l.Samples()), func(sample *Object) bool {
		isReplaced := slices.ContainsFunc(l.Objects.AllNamed(sample.Ref), func(other *Object) bool {
			return other.Created.At.After(sample.Created.At) && !other.Created.At.After(write.At)
		})
		return isReplaced || sample.Created.At.After(write.At)
	})
}

// staysForSample reports whether an object that exists for some samples may outlive the uninstall. What belongs to a custom
// resource that stays may stay too. What a sample owned is left to the garbage collector once the CRD is gone, which can take it
// minutes.
func (rel *Release) staysForSample(o *Object, samples []*Object) bool {
	if o.Terminating() {
		return false
	}
	if slices.ContainsFunc(samples, (*Object).Survived) {
		return true
	}
	crd := rel.Objects.Latest(rel.Kinds.CRDOf(samples[0].Ref))
	return o.TopOwner() == samples[0] && samples[0].Fate == record.FateAny && crd != nil && !crd.Survived()
}

// isMisledBySample reports whether a ServiceAccount was denied a request only because of a name or a namespace that a sample
// spells out. It has the permission for others, and a real object may well name those.
func (rel *Release) isMisledBySample(serviceAccount record.Ref, r *record.Request) bool {
	if r.Admission || len(rel.Samples()) == 0 || rel.RBAC().Granting(serviceAccount, PermissionFor(r)) != nil {
		return false
	}
	isSpelledOut := func(text string) bool {
		return text != "" && slices.ContainsFunc(rel.Samples(), func(sample *Object) bool {
			return bytes.Contains(sample.Sample.Body, []byte(strconv.Quote(text)))
		})
	}
	resource := schema.GroupResource{Group: r.Group, Resource: PermissionFor(r).Resource}
	return slices.ContainsFunc(rel.RBAC().GrantsOf(serviceAccount), func(grant *Grant) bool {
		if !grant.AllowsOnSome(resource, r.Verb) {
			return false
		}
		if grant.AppliesIn(r.Namespace) {
			return isSpelledOut(r.Name)
		}
		return isSpelledOut(r.Namespace)
	})
}

// IsUsersOwn reports whether an object is one that a user made up a name for: the scenario or the harness created it, or what it
// exists for, and its name is not the release's. No fix may name such an object, since other users have others.
func (rel *Release) IsUsersOwn(o *Object) bool {
	if len(rel.SamplesBehind(o)) > 0 {
		return true
	}
	if o.Party == record.PartyUser && kube.IsCustomGroup(o.Group) && !strings.Contains(o.Name, rel.Name) {
		return true
	}
	creator := rel.Objects.Pod(o.Created.By.Pod)
	return creator != nil && !creator.BelongsToHook() && rel.isNamedAfterUsersResource(o.Name)
}

// isNamedAfterUsersResource reports whether a name has that of a user's custom resource among its words.
func (rel *Release) isNamedAfterUsersResource(name string) bool {
	return slices.ContainsFunc(rel.Objects.usersResources, func(o *Object) bool {
		return (o.Sample != nil || !strings.Contains(o.Name, rel.Name)) && strings.Contains("-"+name+"-", "-"+o.Name+"-")
	})
}

// DefinedKind returns the kind that a CRD defines.
func (o *Object) DefinedKind() schema.GroupKind {
	spec := kube.Decode[struct {
		Spec struct {
			Group string
			Names struct{ Kind string }
		}
	}](o.State).Spec
	return schema.GroupKind{Group: spec.Group, Kind: spec.Names.Kind}
}
