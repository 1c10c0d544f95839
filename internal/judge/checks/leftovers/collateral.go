package leftovers

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/lifecycle/lifecycle/internal/judge/analysis"
	"github.com/lifecycle/lifecycle/internal/judge/checks"
	"github.com/lifecycle/lifecycle/internal/judge/describe"
	"github.com/lifecycle/lifecycle/internal/judge/finding"
	"github.com/lifecycle/lifecycle/internal/judge/remedy"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/text/prose"
	"github.com/lifecycle/lifecycle/pkg/record"
)

var _ = checks.Define(checks.Definition{
	Name:    "collateral",
	Summary: "The release deleted, or its uninstall changed, something that is not the release's.",
	Doc: `
Every run creates bystanders that look like another Helm release's objects: a PVC, a Secret and a ConfigMap, and one of
each kind that a hook may delete or change. The install and the uninstall must leave them alone, and likewise what the scenario's
"requires" installed, its "afterInstall" objects with "fate: kept", and the other releases of the neighbour probe. The
finding names who did it. The usual causes are "kubectl delete --all", a selector without the release's name, and a CRD or
Namespace that takes other people's objects with it.

It is a warning that the uninstall deletes a CRD or a Namespace of the release's own, and with it whatever users have put
there. So is a hook that deletes a Namespace, or any object by a fixed name, which nothing in the release creates.
A PVC of the chart that goes with its data is a note.

Not a fault: garbage collection of the release's own dependents, and what controllers change by themselves.

To fix it, select by a label that holds the release's name, and give a shared CRD or Namespace the keep policy.`,
	Run: func(rel *index.Release) []*finding.Draft {
		first := slices.IndexFunc(rel.Phases, func(phase record.Phase) bool { return phase.Name == record.PhaseUninstall })
		if first < 0 {
			return nil
		}
		search := harmSearch{rel: rel, uninstall: &rel.Phases[first]}
		harmed := search.harmedObjects()
		return slices.Concat(harmed, search.lostUserData(harmed), deletedForeignNamespaces(rel), deletedFixedNames(rel),
			deletedPVCs(rel))
	},
})

// harmSearch looks for objects that do not belong to a release, and that the release deleted or changed.
type harmSearch struct {
	rel *index.Release
	// uninstall is the first attempt to uninstall the release.
	uninstall *record.Phase
}

// harmedObjects returns a draft for each such object. It leaves out an object that Kubernetes deleted only because its parent
// or its Namespace, which is reported, was deleted.
func (s harmSearch) harmedObjects() []*finding.Draft {
	harmed := map[*index.Object]*finding.Draft{}
	for _, o := range s.rel.Objects.All {
		draft := s.harmTo(o)
		if draft == nil {
			continue
		}
		if container := ownContainerOf(s.rel, o); container != nil && o.Party == record.PartyBystander {
			if !container.End().IsZero() {
				continue // the loss of the CRD or Namespace is reported instead
			}
			draft.Severity = finding.Warning // a hook that empties the release's own CRD or Namespace does so on purpose
		}
		draft.Where.UID = o.UID
		if pod := s.rel.Objects.Pod(o.Deleted.By.Pod); pod != nil {
			draft.Culprit = pod.AuthoredRef()
		}
		harmed[o] = draft
	}

	var drafts []*finding.Draft
	for _, o := range s.rel.Objects.All {
		parentHarmed := harmed[o.ParentObject] != nil || harmed[namespaceOf(s.rel, o)] != nil
		wentWithParent := parentHarmed && !s.rel.IsActor(o.Deleted.By)
		if harmed[o] != nil && !wentWithParent {
			drafts = append(drafts, harmed[o])
		}
	}
	return drafts
}

func namespaceOf(rel *index.Release, o *index.Object) *index.Object {
	return rel.Objects.Latest(kube.RefTo(kube.Namespace, "", o.Namespace))
}

func crdOf(rel *index.Release, o *index.Object) *index.Object {
	return rel.Objects.Latest(rel.Kinds.CRDOf(o.Ref))
}

// ownContainerOf returns the release's own CRD or Namespace whose deletion would delete an object, or nil.
func ownContainerOf(rel *index.Release, o *index.Object) *index.Object {
	for _, container := range []*index.Object{crdOf(rel, o), namespaceOf(rel, o)} {
		if container != nil && rel.Owns(container) {
			return container
		}
	}
	return nil
}

// harmTo returns the draft for an object that is not the release's and that the release deleted or changed, or nil.
func (s harmSearch) harmTo(o *index.Object) *finding.Draft {
	whyForeign := analysis.WhyNotTheReleases(s.rel, o)
	if whyForeign == "" {
		return nil
	}
	wentInUninstall := o.End().After(s.uninstall.Start)
	deleter := o.Deleted.By
	if !wentInUninstall && !s.rel.IsActor(deleter) {
		return s.checkChange(o, whyForeign)
	}
	if crd := crdOf(s.rel, o); crd != nil && crd.EndedBy(o.End()) {
		if !wentInUninstall {
			return nil // an upgrade deleted the CRD, which is a finding about the upgrade
		}
		deleter = record.Actor{} // the object was deleted with its CRD, and not by a request of its own
	}
	if s.rel.IsActor(deleter) {
		return s.deletionDraft(o, whyForeign)
	}
	deletedByAnotherParty := deleter.Party != "" && deleter.Party != record.PartyCluster
	if deletedByAnotherParty || o.Party == record.PartyCluster {
		return nil
	}
	if cause := s.cascadeOrigin(o); cause != nil {
		return s.cascadeDraft(o, cause, whyForeign)
	}
	if deleter.User != "" || o.Parent != "" || o.Party != record.PartyBystander && o.Party != record.PartyUser {
		return nil
	}
	draft := finding.New(s.rel, o.Ref).Describe("deleted", "It was deleted during the uninstall, but it %s.", whyForeign)
	draft.AddEvent(o.End(), "deleted; no audit entry says by whom")
	return draft.Advise("Have the delete hooks select by a label that holds the release's name.")
}

// deletionDraft returns the draft for an object that the release's installer or one of its pods deleted.
func (s harmSearch) deletionDraft(victim *index.Object, whyForeign string) *finding.Draft {
	deleter := describe.Actor(s.rel, victim.Deleted.By)
	draft := finding.New(s.rel, victim.Ref).Describe("deleted", "%s deleted it, but it %s.", deleter, whyForeign)
	draft.AddEvent(victim.End(), "%s deleted it; its labels were {%s}",
		deleter, strings.ReplaceAll(labels.Set(victim.Meta.Labels).String(), ",", ", "))

	pod := s.rel.Objects.Pod(victim.Deleted.By.Pod)
	if pod == nil {
		draft.Advise("Put the release's name into the name of the chart's own %s, so that the two are not one object.", victim.Kind)
		draft.Propose(remedy.ShowObject(s.rel.Manifests.Get(victim.Ref)))
		return draft
	}
	draft.Advise("Have %s delete only what the release created.", pod.AuthoredRef()).Propose(remedy.ShowObject(pod.OriginManifest()))
	s.adviseOnSelector(draft, pod, victim, "delete")
	return draft
}

// adviseOnSelector replaces a draft's advice if a hook's pod found the victim by a search that was too wide. verb is the
// command of kubectl that searched.
func (s harmSearch) adviseOnSelector(draft *finding.Draft, pod, victim *index.Object, verb string) {
	for _, query := range s.rel.HookQueries() {
		if !slices.Contains(query.Hook.Pods, pod) || !query.Matches(victim) {
			continue
		}
		term, alreadyLabelled := s.termForOwnObjects(query, victim)
		draft.AddEvent(query.At, "%s searched for %s %s", query.Hook.Ref, query.Resource, cmp.Or(query.Selector, "--all"))
		draft.Advise("In %s, select only the release's own objects, with %s.", query.Hook.Ref, term)
		if !alreadyLabelled {
			draft.AddAdvice("Give them that label.")
		}
		draft.Propose(remedy.NarrowSelector(pod.OriginManifest(), verb, query.Labels, term))
		return
	}
}

// termForOwnObjects returns a term of a label selector, such as "key=value", that matches the release's objects and not the
// victim. It also reports whether the release's objects are known to have that label already.
func (s harmSearch) termForOwnObjects(query *index.HookQuery, victim *index.Object) (term string, alreadyLabelled bool) {
	for _, o := range s.rel.Objects.OfKind(kube.KindOf(query.Scope)) {
		if !query.Matches(o) || analysis.WhyNotTheReleases(s.rel, o) != "" {
			continue
		}
		key := remedy.ReleaseLabel(s.rel, o.Meta.Labels)
		if key != "" && o.Meta.Labels[key] != victim.Meta.Labels[key] {
			return remedy.TemplatedLabel(s.rel, key, o.Meta.Labels[key]), true
		}
	}
	return remedy.InstanceLabel(s.rel), false
}

// cascadeOrigin returns the object's Namespace, CRD or owner if the uninstall deleted that, or else nil.
func (s harmSearch) cascadeOrigin(o *index.Object) *index.Object {
	candidates := []*index.Object{namespaceOf(s.rel, o), crdOf(s.rel, o)}
	if o.Parent == "" || o.Party == record.PartyUser {
		for _, owner := range o.Meta.OwnerReferences {
			candidates = append(candidates, s.rel.Objects.ByUID(string(owner.UID)))
		}
	}
	for _, candidate := range candidates {
		wentInUninstall := candidate != nil && candidate.End().After(s.uninstall.Start)
		if wentInUninstall && (s.rel.Owns(candidate) || s.rel.IsActor(candidate.Deleted.By)) {
			return candidate
		}
	}
	return nil
}

// cascadeDraft returns the draft for an object that the control plane deleted together with another.
func (s harmSearch) cascadeDraft(victim, cause *index.Object, whyForeign string) *finding.Draft {
	draft := finding.New(s.rel, victim.Ref)
	draft.Describe("cascaded", "It went with %s, which %s deleted, but it %s.", cause.Ref, describe.Actor(s.rel, cause.Deleted.By),
		whyForeign)
	draft.AddOtherDeletion(cause)
	draft.AddEvent(victim.End(), "it was deleted in turn")
	if cause.Manifest != nil && cause.Deleted.By.User == record.UserInstaller && s.rel.Environment.Traits.HonoursKeep {
		analysis.AdviseKeeping(draft, cause.Manifest)
		draft.AddAdvice("That is for %s, which must stay.", cause.Ref)
	} else {
		draft.Advise("Do not delete %s while others depend on it.", cause.Ref)
	}
	return draft
}

// checkChange returns a draft if the uninstall changed an object, or else nil.
func (s harmSearch) checkChange(o *index.Object, whyForeign string) *finding.Draft {
	write, fields := analysis.ChangedByUninstall(s.rel, o, s.uninstall)
	if len(fields) == 0 {
		write, fields = scaledByHook(s.rel, o)
	}
	if len(fields) == 0 {
		return nil
	}
	writer := describe.Actor(s.rel, write.By)
	draft := finding.New(s.rel, o.Ref).Describe("changed", "%s changed it, but it %s.", writer, whyForeign)
	draft.AddEvent(write.At, "%s changed its %s", writer, prose.ShortList(fields))
	draft.Advise("Have %s change only what the release created.", writer)
	draft.Propose(remedy.ShowObject(analysis.ManifestOfActor(s.rel, write.By)))
	if slices.Contains(fields, scaledField) {
		s.adviseOnSelector(draft, s.rel.Objects.Pod(write.By.Pod), o, "scale")
	}
	return draft
}

const scaledField = "replicas"

// scaledByHook returns the write with which a hook scaled a bystander, and the field that it set. A bystander has no
// replicas, so only the request shows that it was scaled down.
func scaledByHook(rel *index.Release, o *index.Object) (write record.Act, fields []string) {
	if o.Party != record.PartyBystander {
		return record.Act{}, nil
	}
	for _, hook := range rel.Hooks {
		for _, r := range hook.Requests() {
			if r.Subresource == "scale" && kube.IsWriteVerb(r.Verb) && r.Code == http.StatusOK && rel.Kinds.Target(r) == o.Ref {
				return record.Act{At: r.At, By: r.By}, []string{scaledField}
			}
		}
	}
	return record.Act{}, nil
}

// lostUserData returns a draft for each of the release's CRDs and Namespaces that the uninstall deleted. It skips one if a
// draft in reported is already about the loss of a custom resource of that CRD, or of an object in that Namespace.
func (s harmSearch) lostUserData(reported []*finding.Draft) []*finding.Draft {
	if !s.rel.Environment.Traits.HonoursKeep {
		return nil
	}
	var drafts []*finding.Draft
	for _, container := range slices.Concat(s.rel.Objects.OfKind(kube.CRD), s.rel.Objects.OfKind(kube.Namespace)) {
		deletedByUninstall := s.rel.Owns(container) && container.End().After(s.uninstall.Start) && s.rel.IsActor(container.Deleted.By)
		isDeleteHook := container.IsHook() && container.Created.At.After(s.uninstall.Start)
		reportsContents := func(draft *finding.Draft) bool {
			return ownContainerOf(s.rel, s.rel.Objects.ByUID(draft.Where.UID)) == container
		}
		if deletedByUninstall && !isDeleteHook && !slices.ContainsFunc(reported, reportsContents) {
			drafts = append(drafts, lostUserDataDraft(s.rel, container))
		}
	}
	return drafts
}

// lostUserDataDraft returns the warning for a CRD or a Namespace whose deletion also deletes the objects that users put there.
func lostUserDataDraft(rel *index.Release, container *index.Object) *finding.Draft {
	draft := finding.New(rel, container.Ref)
	draft.Severity = finding.Warning
	draft.Where.UID = container.UID
	contents := "everything that users have put there"
	kind := "Namespace"
	if container.Is(kube.CRD) {
		contents = "every such object that users have made, in every namespace"
		kind = "CRD"
	}
	draft.Describe("takes-user-data", "The uninstall deletes this %s, and with it %s.", kind, contents)
	draft.AddOwnDeletion(container)
	for _, lost := range rel.Objects.All {
		if lost.Party == record.PartyBystander && !lost.End().IsZero() && ownContainerOf(rel, lost) == container {
			draft.AddEvent(lost.End(), "a user's %s went with it", lost.Ref)
		}
	}
	if pod := rel.Objects.Pod(container.Deleted.By.Pod); pod != nil {
		draft.Culprit = pod.AuthoredRef()
		draft.Advise("Have %s delete it only if the values ask for that.", pod.AuthoredRef())
		draft.Propose(remedy.ShowObject(pod.OriginManifest()))
	} else {
		analysis.AdviseKeeping(draft, container.Manifest)
	}
	return draft
}
