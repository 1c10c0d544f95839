package analysis

import (
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// HookForKindOf returns a delete hook that deals with all objects of a custom resource's kind, or nil. It either asked for them
// all, or its script names their resource and says "--all".
func HookForKindOf(rel *index.Release, o *index.Object) *index.HookRun {
	resource := rel.Kinds.Resource(o.Ref)
	asksForAll := func(r *record.Request) bool {
		return r.Group == o.Group && r.Resource == resource && r.Name == "" && r.Selector == ""
	}
	singular := strings.ToLower(o.Kind)
	for _, hook := range rel.Hooks {
		if !hook.RanInUninstall() {
			continue
		}
		namesKind := rel.Script(hook.Manifest).Says(resource, singular, resource+"."+o.Group, singular+"."+o.Group)
		if slices.ContainsFunc(hook.Requests(), asksForAll) || namesKind && strings.Contains(kube.CommandText(hook.Spec), "--all") {
			return hook
		}
	}
	return nil
}

// TriedToRemove reports whether a hook tried to delete or change an object of a custom resource's kind.
func TriedToRemove(rel *index.Release, hook *index.HookRun, o *index.Object) bool {
	return slices.ContainsFunc(hook.Requests(), func(r *record.Request) bool {
		return r.Group == o.Group && r.Resource == rel.Kinds.Resource(o.Ref) && kube.IsWriteVerb(r.Verb)
	})
}
