package judge

import (
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/lifecycle/lifecycle/internal/judge/remedy/edit"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/sys/ordered"
	"github.com/lifecycle/lifecycle/internal/text/prose"
	"github.com/lifecycle/lifecycle/pkg/record"
)

const collateral = "collateral"

var _ = define(definition{
	name:    collateral,
	summary: "The release deleted, or its uninstall changed, something that is not the release's.",
	doc: `Every run plants bystanders that look like another Helm release's: a claim, a Secret and a ConfigMap, and one of each kind that a hook may delete. The install and the uninstall must leave them alone, and likewise what the scenario's "requires" installed, its "afterInstall" objects with "fate: kept", and the other releases of the neighbour probe. The finding names who did it. The usual causes are "kubectl delete --all", a selector without the release's name, and a CRD or Namespace that takes other people's objects with it.

It is a warning that the uninstall deletes a CRD or a Namespace of the release's own, and with it whatever users have put there. So is a hook that deletes a Namespace which the release never made.

Not a fault: garbage collection of the release's own children, and what controllers change by themselves.

To fix it, select by a label that holds the release's name, and give a shared CRD or Namespace the keep policy.`,
	run: func(rel *index.Release) []*fault {
		uninstall := slices.IndexFunc(rel.Phases, func(p record.Phase) bool { return p.Name == record.PhaseUninstall })
		if uninstall < 0 {
			return nil
		}
		start := rel.Phases[uninstall].Start
		harmed := map[*index.Object]*fault{}
		for _, o := range rel.Objects.All {
			if whose := foreign(rel, o); whose != "" {
				if f := harm(rel, o, whose, start); f != nil && !isUserData(rel, o, f) {
					f.Where.UID = o.UID
					harmed[o] = f
				}
			}
		}
		var found []*fault
		for _, o := range rel.Objects.All {
			withOther := !rel.IsActor(o.Deleted.By) && (harmed[o.ParentObject] != nil || harmed[rel.Objects.Latest(kube.RefTo(kube.Namespace, "", o.Namespace))] != nil)
			if harmed[o] != nil && !withOther {
				found = append(found, harmed[o])
			}
		}
		return slices.Concat(found, userDataFaults(rel, start, found), foreignNamespaces(rel))
	},
})

// foreign says whose an object is, if the uninstall has no business with it.
func foreign(rel *index.Release, o *index.Object) string {
	install := rel.Phase(record.PhaseInstall)
	switch {
	case o.Kind == "Event", o.Is(kube.Lease) && o.Party != record.PartyBystander, o.Link == record.LinkNamespace:
	case o.Party == record.PartyBystander && o.Parent == "":
		return "is not the release's"
	case o.Party == record.PartyUser && o.Fate == record.FateKept:
		return "has \"fate: kept\""
	case o.Party == record.PartyNeighbour && !o.BelongsToHook():
		return "belongs to another release"
	// What a required operator makes later is likely made for the release.
	case o.Party == record.PartyRequired && install != nil && o.Created.At.Before(install.Start):
		return "was installed by \"requires\""
	case rel.Manifests.Get(o.Ref) != nil:
	case o.Party == record.PartyCluster && o.Created.At.IsZero(), o.Party == record.PartyHarness && o.Is(kube.Namespace):
		return "was there before the release"
	}
	return ""
}

func harm(rel *index.Release, o *index.Object, whose string, start time.Time) *fault {
	if !o.End().After(start) && !rel.IsActor(o.Deleted.By) {
		return changeFault(rel, o, whose, start)
	}
	by := o.Deleted.By
	if crd := rel.Objects.Latest(rel.Kinds.CRDOf(o.Ref)); crd != nil && crd.EndedBy(o.End()) {
		if !o.End().After(start) {
			return nil // upgrade-damage tells of the CRD
		}
		by = record.Actor{} // nobody asked for this one to go
	}
	if rel.IsActor(by) {
		f := newFault(rel, o.Ref).is("deleted", "%s deleted it, but it %s.", who(rel, by), whose)
		f.prove(o.End(), "%s deleted it; its labels were %v", who(rel, by), labelText(o))
		fixSweep(rel, f, o)
		return f
	}
	if by.Party != "" && by.Party != record.PartyCluster || o.Party == record.PartyCluster {
		return nil
	}
	// The control plane deleted it, or nobody is known: see what it went with.
	holders := []*index.Object{rel.Objects.Latest(kube.RefTo(kube.Namespace, "", o.Namespace)), rel.Objects.Latest(rel.Kinds.CRDOf(o.Ref))}
	for _, owner := range o.Meta.OwnerReferences {
		if o.Parent == "" || o.Party == record.PartyUser {
			holders = append(holders, rel.Objects.ByUID(string(owner.UID)))
		}
	}
	for _, holder := range holders {
		if holder == nil || !holder.End().After(start) || !rel.Owns(holder) && !rel.IsActor(holder.Deleted.By) {
			continue
		}
		f := newFault(rel, o.Ref).is("cascaded", "It went with %s, which %s deleted, but it %s.", holder.Ref, who(rel, holder.Deleted.By), whose)
		f.prove(holder.End(), "%s deleted %s", who(rel, holder.Deleted.By), holder.Ref)
		f.prove(o.End(), "it was deleted in turn")
		if holder.Manifest != nil && holder.Deleted.By.User == record.UserInstaller && rel.Environment.Traits.HonoursKeep {
			f.remedy(template(rel, holder.Manifest).Annotate(kube.KeepAnnotation, "keep"), "Keep %s on uninstall.", holder.Ref)
		} else {
			f.remedy(edit.Change{}, "Do not delete %s while others depend on it.", holder.Ref)
		}
		return f
	}
	if by.User == "" && o.Parent == "" && (o.Party == record.PartyBystander || o.Party == record.PartyUser) {
		f := newFault(rel, o.Ref).is("deleted", "It was deleted during the uninstall, but it %s.", whose)
		f.prove(o.End(), "deleted; no audit entry says by whom")
		f.remedy(edit.Change{}, "Have the delete hooks select by a label that holds the release's name.")
		return f
	}
	return nil
}

func labelText(o *index.Object) string {
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(o.Meta.Labels)) {
		pairs = append(pairs, key+"="+o.Meta.Labels[key])
	}
	return "{" + strings.Join(pairs, ", ") + "}"
}

// fixSweep narrows the search with which a hook found what is not its own.
func fixSweep(rel *index.Release, f *fault, victim *index.Object) {
	pod := rel.Objects.Pod(victim.Deleted.By.Pod)
	if pod == nil {
		f.remedy(template(rel, rel.Manifests.Get(victim.Ref)).Place(-1), "Put the release's name into the name of the chart's own %s, so that the two are not one object.", victim.Kind)
		return
	}
	t := template(rel, pod.OriginManifest())
	for _, s := range rel.HookQueries() {
		if !slices.Contains(s.Hook.Pods, pod) || !s.Matches(victim) {
			continue
		}
		term, labelled := ownTerm(rel, s, victim)
		search, change := "--all", t.Rewrite(t.FindCommand("delete", "--all"), func(text string) string {
			if strings.Contains(text, "--all-namespaces") {
				return text
			}
			return strings.Replace(text, "--all", "-l "+term, 1)
		})
		if requirements, _ := s.Labels.Requirements(); len(requirements) > 0 {
			search, change = s.Selector, t.Rewrite(findSelector(rel, t, requirements[0]), func(text string) string {
				return edit.ReplaceTerm(text, requirements[0].Key(), func(old string) string { return old + "," + term })
			})
		}
		f.prove(s.At, "%s searched for %s %s", s.Hook.Ref, s.Resource, search)
		f.remedy(change, "In %s, select only the release's own objects, with %s.", s.Hook.Ref, term)
		if !labelled {
			f.advice += " Give them that label."
		}
		return
	}
	f.remedy(t.Place(-1), "Have %s delete only what the release created.", pod.AuthoredRef())
}

// ownTerm returns a term of a selector that the release's objects meet and the
// victim does not, and whether they are known to have that label already.
func ownTerm(rel *index.Release, s *index.HookQuery, victim *index.Object) (string, bool) {
	for _, o := range rel.Objects.OfKind(kube.KindOf(s.Scope)) {
		if key := releaseLabel(rel, o.Meta.Labels); key != "" && s.Matches(o) && foreign(rel, o) == "" && o.Meta.Labels[key] != victim.Meta.Labels[key] {
			return templatedLabel(rel, key, o.Meta.Labels[key]), true
		}
	}
	return "app.kubernetes.io/instance=" + releaseValue(rel), false
}

func changeFault(rel *index.Release, o *index.Object, whose string, start time.Time) *fault {
	byRelease := func(a record.Act) bool { return rel.IsActor(a.By) }
	first := slices.IndexFunc(o.Changes, byRelease)
	// What the release changed earlier, its uninstall may well change back.
	if first < 0 || o.Changes[first].At.Before(start) || o.Before == nil {
		return nil
	}
	change := o.Changes[first]
	pod := rel.Objects.Pod(change.By.Pod)
	fields := changedFields(o)
	if len(fields) == 0 || pod != nil && !pod.TopOwner().IsHook() {
		return nil
	}
	f := newFault(rel, o.Ref).is("changed", "%s changed it, but it %s.", who(rel, change.By), whose)
	f.prove(change.At, "%s changed its %s", who(rel, change.By), prose.ShortList(fields))
	var source *record.Manifest
	if pod != nil {
		source = pod.OriginManifest()
	}
	f.remedy(template(rel, source).Place(-1), "Have %s change only what the release created.", who(rel, change.By))
	return f
}

// changedFields leaves out status, finalizers and owners, which an uninstall rightly tidies.
func changedFields(o *index.Object) []string {
	before, after := *kube.Decode[map[string]any](o.Before), *kube.Decode[map[string]any](o.State)
	var fields []string
	for _, key := range slices.Concat(slices.Sorted(maps.Keys(before)), slices.Sorted(maps.Keys(after))) {
		if key != "metadata" && key != "status" && !reflect.DeepEqual(before[key], after[key]) {
			fields = ordered.Add(fields, key)
		}
	}
	old := kube.Metadata(o.Before)
	if !maps.Equal(old.Labels, o.Meta.Labels) {
		fields = append(fields, "labels")
	}
	if !maps.Equal(old.Annotations, o.Meta.Annotations) {
		fields = append(fields, "annotations")
	}
	return fields
}
