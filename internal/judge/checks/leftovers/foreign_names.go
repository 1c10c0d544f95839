package leftovers

import (
	"net/http"
	"slices"

	"github.com/lifecycle/lifecycle/internal/judge/analysis"
	"github.com/lifecycle/lifecycle/internal/judge/describe"
	"github.com/lifecycle/lifecycle/internal/judge/finding"
	"github.com/lifecycle/lifecycle/internal/judge/remedy"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// This file finds the hooks that delete by name what the release never made. On a test cluster nothing has that name.

// deletedFixedNames finds the objects that a delete hook removes under a name which is the same for every release, although
// nothing in this release could have made them.
func deletedFixedNames(rel *index.Release) []*finding.Draft {
	if rel.Probe != "" {
		return nil // a probe may have kept the release from making the object
	}
	var drafts []*finding.Draft
	for _, query := range rel.AllHookQueries() {
		target, hook := query.Scope, query.Hook
		missedByName := target.Kind != "" && target.Name != "" && query.Code == http.StatusNotFound
		if !missedByName || !hook.RanInUninstall() || kube.KindOf(target) == kube.Namespace {
			continue
		}
		deletedPlant := deletedWhenPlanted(rel, target)
		if !deletedPlant && query.Verb != "delete" || !analysis.IsForeignName(rel, target) {
			continue
		}
		draft := finding.New(rel, target)
		draft.Severity = finding.Warning
		draft.Source = hook.Manifest.Source
		draft.Culprit = hook.Ref
		draft.Describe("fixed-name", "%s deletes it by this fixed name, but nothing in the release makes it. "+
			"Wherever it exists it is someone else's.", hook.Ref)
		draft.AddEvent(query.At, "404 %s", describe.Request(query.Request))
		if deletedPlant {
			draft.AddFact("the hook deleted an unrelated %s that was given this name", target.Kind)
		}
		draft.Advise("In %s, delete it only under the values with which the release makes it.", hook.Ref)
		draft.Propose(remedy.ShowName(hook.Manifest, target.Name))
		drafts = append(drafts, draft)
	}
	return drafts
}

// deletedWhenPlanted reports whether a pod deleted an object of the target's kind and name that a probe had planted.
func deletedWhenPlanted(rel *index.Release, target record.Ref) bool {
	isDeletedPlant := func(o record.Object) bool {
		hasName := kube.KindOf(o.Ref) == kube.KindOf(target) && o.Name == target.Name
		return hasName && o.Party == record.PartyPlanted && o.Deleted.By.Pod != ""
	}
	return slices.ContainsFunc(rel.Probes, func(probe *record.Recording) bool {
		return probe != nil && slices.ContainsFunc(probe.Objects, isDeletedPlant)
	})
}

// deletedForeignNamespaces finds the hooks that try to delete a Namespace which nothing in this run created.
func deletedForeignNamespaces(rel *index.Release) []*finding.Draft {
	var drafts []*finding.Draft
	for _, hook := range rel.Hooks {
		for _, request := range hook.Requests() {
			target := rel.Kinds.Target(request)
			missedNamespace := request.Verb == "delete" && request.Code == http.StatusNotFound && kube.KindOf(target) == kube.Namespace
			if !missedNamespace || rel.Manifests.Get(target) != nil || len(rel.Objects.AllNamed(target)) > 0 {
				continue
			}
			draft := finding.ForHook(rel, hook)
			draft.Severity = finding.Warning
			draft.Describe("foreign-namespace", "It deletes %s, which nothing in the release makes. "+
				"Wherever that exists it is someone else's, and goes with all that is in it.", target)
			draft.AddEvent(request.At, "404 %s", describe.Request(request))
			draft.Advise("Delete only the release's own objects, and leave %s alone.", remedy.TemplatedName(rel, request.Name))
			draft.Propose(remedy.ShowName(hook.Manifest, request.Name))
			drafts = append(drafts, draft)
		}
	}
	return drafts
}
