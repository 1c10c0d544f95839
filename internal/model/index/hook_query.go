package index

import (
	"maps"
	"net/http"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// HookQuery is a request with which a hook looked for objects: a list, a deletecollection,
// or a request by name that found nothing.
type HookQuery struct {
	*record.Request
	Hook *HookRun
	// Scope has the kind and the namespace that were searched, and the name if the hook asked for one.
	Scope  record.Ref
	Labels labels.Selector
}

// findHookQueries returns the queries of a release's hooks. A query that a hook repeats within one phase counts once.
func findHookQueries(rel *Release) []*HookQuery {
	type key struct {
		hook, scope      record.Ref
		phase            record.PhaseName
		selector, fields string
	}
	var all []*HookQuery
	seen := map[key]bool{}
	for _, hook := range rel.Hooks {
		for _, request := range hook.Requests() {
			selector, err := labels.Parse(request.Selector)
			if err != nil || !isQuery(request) {
				continue
			}
			k := key{hook.Ref, rel.Kinds.Target(request), hook.Phase.Name, request.Selector, request.Fields}
			if !seen[k] {
				seen[k] = true
				all = append(all, &HookQuery{Request: request, Hook: hook, Scope: k.scope, Labels: selector})
			}
		}
	}
	return all
}

func isQuery(r *record.Request) bool {
	if r.Name == "" {
		return r.Code == http.StatusOK && (r.Verb == "list" || r.Verb == "deletecollection")
	}
	// A list by name, as "kubectl wait" makes, succeeds whether or not the object exists.
	listedByName := r.Verb == "list" && r.Code != http.StatusForbidden
	return listedByName || r.Code == http.StatusNotFound && r.Verb != "create"
}

// HookQueries returns the hooks' list and deletecollection queries, without the queries by name that AllHookQueries also
// has. Queries with the same hook, scope and label selector are returned once.
func (rel *Release) HookQueries() []*HookQuery {
	var lists []*HookQuery
	for _, q := range rel.AllHookQueries() {
		repeats := func(other *HookQuery) bool {
			return other.Hook.Ref == q.Hook.Ref && other.Scope == q.Scope && other.Selector == q.Selector
		}
		if q.Name == "" && !slices.ContainsFunc(lists, repeats) {
			lists = append(lists, q)
		}
	}
	return lists
}

// InScope reports whether an object has the query's kind, namespace and name, whatever its labels.
func (q *HookQuery) InScope(o *Object) bool {
	inNamespace := q.Scope.Namespace == "" || q.Scope.Namespace == o.Namespace
	hasName := q.Scope.Name == "" || q.Scope.Name == o.Name
	return kube.KindOf(q.Scope) == kube.KindOf(o.Ref) && inNamespace && hasName
}

// Matches reports whether an object is in the query's scope and meets its label selector.
func (q *HookQuery) Matches(o *Object) bool {
	return q.InScope(o) && q.Labels.Matches(labels.Set(o.Meta.Labels))
}

// MatchesOf returns the objects that matched a query at any time in the lifecycle, by scope and labels.
func (rel *Release) MatchesOf(q *HookQuery) []*Object {
	return slices.DeleteFunc(slices.Clone(rel.Objects.OfKind(kube.KindOf(q.Scope))), func(o *Object) bool { return !q.Matches(o) })
}

// FoundNothingToDelete reports whether a hook looked for something to delete with a label selector that matched nothing.
func (rel *Release) FoundNothingToDelete(q *HookQuery) bool {
	// The script is searched for "delete" as well. A hook that lacks the permission to delete is never denied as long as it
	// finds nothing, so neither RBAC nor its requests show what it meant to do.
	mayDelete := rel.RBAC().May(q.Hook.ServiceAccount(), q.Scope, "delete", "deletecollection")
	deletes := mayDelete || strings.Contains(kube.CommandText(q.Hook.Spec), "delete")
	return q.Selector != "" && deletes && len(rel.MatchesOf(q)) == 0
}

// QueryOutcome lists the objects that a query found, and says what the hook did with them.
type QueryOutcome struct {
	// Found are the objects that matched the query's scope, label selector and field selector.
	Found []*Object
	// WrittenTo are the objects in Found that the hook changed or deleted by name.
	WrittenTo []*Object
	// DeletedCollection is set if the query found something, and the hook made a deletecollection request for the resource.
	DeletedCollection bool
	// CreatedIt is set if the hook asked for a name and created an object of that name.
	CreatedIt bool
}

// OutcomeOf returns the objects that a query found, and what the hook did with them.
func (rel *Release) OutcomeOf(q *HookQuery) QueryOutcome {
	var outcome QueryOutcome
	latest := map[string]*Object{}
	for _, o := range rel.MatchesOf(q) {
		if q.Fields == "" || MatchesFields(q.Fields, &unstructured.Unstructured{Object: *kube.Decode[map[string]any](o.State)}) {
			latest[o.Name] = o
		}
	}
	for _, name := range slices.Sorted(maps.Keys(latest)) {
		outcome.Found = append(outcome.Found, latest[name])
	}
	for _, r := range q.Hook.Requests() {
		if !kube.IsWriteVerb(r.Verb) || r.Group != q.Group || r.Resource != q.Resource {
			continue
		}
		switch {
		case r.Verb == "create" && r.Name != "" && r.Name == q.Name:
			outcome.CreatedIt = true
		case latest[r.Name] != nil:
			outcome.WrittenTo = append(outcome.WrittenTo, latest[r.Name])
		case r.Verb == "deletecollection":
			outcome.DeletedCollection = len(latest) > 0
		}
	}
	return outcome
}

// MatchesFields reports whether an object meets a field selector.
func MatchesFields(fieldSelector string, object *unstructured.Unstructured) bool {
	selector, err := fields.ParseSelector(fieldSelector)
	if err != nil {
		return false
	}
	values := fields.Set{}
	for _, term := range selector.Requirements() {
		values[term.Field] = kube.Field(object, strings.Split(term.Field, ".")...)
	}
	return selector.Matches(values)
}

// HooksAllowedToDelete returns the delete hooks that have the permission to delete an object.
func (rel *Release) HooksAllowedToDelete(o *Object) []*HookRun {
	var all []*HookRun
	for _, h := range rel.Hooks {
		if h.RanInUninstall() && rel.RBAC().May(h.ServiceAccount(), o.Ref, "delete", "deletecollection") {
			all = append(all, h)
		}
	}
	return all
}
