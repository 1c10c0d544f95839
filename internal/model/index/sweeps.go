package index

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// Sweep is a hook's search for objects of a kind.
type Sweep struct {
	*record.Request
	Hook *HookRun
	// Of has the kind and the namespace that were searched.
	Of     record.Ref
	Labels labels.Selector
}

func findSweeps(rel *Release) []*Sweep {
	var all []*Sweep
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
					all = append(all, &Sweep{r, h, k.of, selector})
				}
			}
		}
	}
	return all
}

// Searched reports whether an object was within the search, whatever its labels.
func (s *Sweep) Searched(o *Object) bool {
	return kube.KindOf(s.Of) == kube.KindOf(o.Ref) && (s.Of.Namespace == "" || s.Of.Namespace == o.Namespace)
}

// Matches reports whether the search would find an object.
func (s *Sweep) Matches(o *Object) bool {
	return s.Searched(o) && s.Labels.Matches(labels.Set(o.Meta.Labels))
}

// Idle reports whether a search for something to delete found nothing, then or before.
func (rel *Release) Idle(s *Sweep) bool {
	// A hook that lacks the right to delete is never refused while it finds nothing.
	deletes := rel.RBAC().May(s.Hook.Account(), s.Of, "delete", "deletecollection") || strings.Contains(kube.Script(s.Hook.Spec), "delete")
	return s.Selector != "" && deletes && !slices.ContainsFunc(rel.Objects.OfKind(kube.KindOf(s.Of)), s.Matches)
}

// Cleaners returns the delete hooks that have the right to remove an object.
func (rel *Release) Cleaners(o *Object) []*HookRun {
	var all []*HookRun
	for _, h := range rel.Hooks {
		if h.Deletes() && rel.RBAC().May(h.Account(), o.Ref, "delete", "deletecollection") {
			all = append(all, h)
		}
	}
	return all
}
