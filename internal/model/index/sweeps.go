package index

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// Sweep is a hook's search for objects of a kind.
type HookQuery struct {
	*record.Request
	Hook *HookRun
	// Of has the kind and the namespace that were searched.
	Scope  record.Ref
	Labels labels.Selector
}

func findSweeps(rel *Release) []*HookQuery {
	var all []*HookQuery
	type key struct {
		hook, of record.Ref
		selector string
	}
	seen := map[key]bool{}
	for _, h := range rel.Hooks {
		for _, pod := range h.Pods {
			for _, r := range pod.Requests {
				k := key{h.Ref, rel.Kinds.Target(r), r.Selector}
				if r.Verb != "list" && r.Verb != "deletecollection" || r.Code != 200 || r.Name != "" || seen[k] {
					continue
				}
				if selector, err := labels.Parse(r.Selector); err == nil {
					seen[k] = true
					all = append(all, &HookQuery{r, h, k.of, selector})
				}
			}
		}
	}
	return all
}

// Searched reports whether an object was within the search, whatever its labels.
func (s *HookQuery) InScope(o *Object) bool {
	return kube.KindOf(s.Scope) == kube.KindOf(o.Ref) && (s.Scope.Namespace == "" || s.Scope.Namespace == o.Namespace)
}

// Matches reports whether the search would find an object.
func (s *HookQuery) Matches(o *Object) bool {
	return s.InScope(o) && s.Labels.Matches(labels.Set(o.Meta.Labels))
}

// Idle reports whether a search for something to delete found nothing, then or before.
func (rel *Release) FoundNothingToDelete(s *HookQuery) bool {
	// A hook that lacks the right to delete is never refused while it finds nothing.
	deletes := rel.RBAC().May(s.Hook.ServiceAccount(), s.Scope, "delete", "deletecollection") || strings.Contains(kube.CommandText(s.Hook.Spec), "delete")
	return s.Selector != "" && deletes && !slices.ContainsFunc(rel.Objects.OfKind(kube.KindOf(s.Scope)), s.Matches)
}

// Cleaners returns the delete hooks that have the right to remove an object.
func (rel *Release) HooksAllowedToDelete(o *Object) []*HookRun {
	var all []*HookRun
	for _, h := range rel.Hooks {
		if h.RanInUninstall() && rel.RBAC().May(h.ServiceAccount(), o.Ref, "delete", "deletecollection") {
			all = append(all, h)
		}
	}
	return all
}
