package run

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/model/shell"
	"github.com/lifecycle/lifecycle/internal/plan/manifest"
	"github.com/lifecycle/lifecycle/internal/record/observe"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// search is a request with which a hook looked for objects. It has "{namespace}" for the release's.
type search struct {
	hook  record.Ref
	phase record.PhaseName
	// Ref has a name if the hook asked for one.
	record.Ref
	selector, fields string
}

// inquiry is a search as one lifecycle shows it.
type inquiry struct {
	search
	script *shell.Script
	// idle is set if it found nothing of the release's, and acted if the hook then wrote to what it found.
	idle, acted bool
	// served is set if it named or selected a planted object.
	served bool
	// mayAct is set if the hook has the right to.
	mayAct bool
}

const ownNamespaceMark = "{namespace}"

var kubectlWrites = []string{"delete", "patch", "annotate", "label", "scale", "apply", "replace", "create", "taint", "rollout"}

// inquiries returns the searches of those of a lifecycle's hooks that act on what they find.
func inquiries(r *record.Recording) (all []inquiry) {
	v, set := observe.ViewOf(r), manifest.Recorded(&r.Release)
	portable := strings.NewReplacer(r.Release.Namespace, ownNamespaceMark).Replace
	if !slices.Contains(r.RandomNamespaces, r.Release.Namespace) {
		portable = strings.Clone
	}
	scripts := map[*observe.Object]*shell.Script{}
	seen := map[search]bool{}
	for _, request := range r.Requests {
		pod := v.ByUID(request.By.Pod)
		byName := request.Name != "" && (request.Code == http.StatusNotFound || request.Verb == "list") && request.Verb != "create"
		byList := request.Name == "" && request.Code == http.StatusOK && (request.Verb == "list" || request.Verb == "deletecollection")
		if pod == nil || pod.Party != record.PartyRelease || !kube.IsAwaitedHook(v.Root(pod).Live) || !byName && !byList || request.Code == http.StatusForbidden {
			continue
		}
		at := slices.IndexFunc(r.Kinds, func(k record.Kind) bool { return k.Group == request.Group && k.Resource == request.Resource })
		if at < 0 || request.Resource == "events" || request.Resource == "namespaces" && request.Verb == "get" {
			continue // kubectl looks at the namespace only to word an error
		}
		if request.Namespace != "" && v.Last(kube.RefTo(kube.Namespace, "", request.Namespace)) == nil {
			continue // nothing can be there
		}
		hook, kind := v.Root(pod), r.Kinds[at]
		q := inquiry{search: search{
			hook: kube.RefTo(kube.KindOf(hook.Ref), "", portable(hookName(hook.Live))), phase: phaseAt(r, hook.Created.At),
			Ref:      record.Ref{Group: kind.Group, Kind: kind.Kind, Name: portable(request.Name)},
			selector: portable(request.Selector), fields: portable(request.Fields),
		}}
		if kind.Namespaced {
			q.Namespace = portable(cmp.Or(request.Namespace, r.Release.Namespace))
		}
		if byName {
			q.fields = ""
		}
		if seen[q.search] {
			continue
		}
		if scripts[hook] == nil {
			scripts[hook] = set.Script(hook.Live)
		}
		seen[q.search], q.script = true, scripts[hook]
		q.mayAct = slices.ContainsFunc(set.GrantsTo(accountOf(hook.Live), ""), func(grant *index.Grant) bool {
			return grant.AllowsOnSome(schema.GroupResource{Group: kind.Group, Resource: kind.Resource}, "delete", "deletecollection", "patch", "update")
		})
		if q.outcome(v, request, hook); q.mayAct || q.script.Says(kubectlWrites...) {
			all = append(all, q)
		}
	}
	return all
}

// outcome sets idle and acted.
func (q *inquiry) outcome(v *observe.View, request record.Request, hook *observe.Object) {
	found := map[string]*observe.Object{}
	for _, o := range v.Objects {
		if kube.KindOf(o.Ref) == kube.KindOf(q.Ref) && cmp.Or(request.Name, o.Name) == o.Name && finds(request, o) {
			found[o.Name] = o
		}
	}
	actedOnReal := false
	for _, r := range v.Requests {
		pod := v.ByUID(r.By.Pod)
		if pod == nil || v.Root(pod) != hook || !kube.IsWriteVerb(r.Verb) || r.Group != request.Group || r.Resource != request.Resource {
			continue
		}
		if r.Verb == "create" && r.Name == request.Name && r.Name != "" {
			return // it only looked whether it had to make it
		}
		if o := found[r.Name]; o != nil || r.Verb == "deletecollection" && len(found) > 0 {
			q.acted, actedOnReal = true, actedOnReal || o != nil && o.Party != record.PartyPlanted
		}
	}
	if request.Name+request.Selector+request.Fields == "" {
		// What it wants of a whole list shows only in what it does next.
		q.idle = !actedOnReal && (q.mayAct || len(q.script.Patterns)+len(q.script.Conditions()) > 0)
		return
	}
	q.idle = !slices.ContainsFunc(slices.Collect(maps.Values(found)), func(o *observe.Object) bool { return !o.IsFixture() })
	q.served = slices.ContainsFunc(slices.Collect(maps.Values(found)), func(o *observe.Object) bool { return o.Party == record.PartyPlanted })
	if request.Name != "" && len(found) > 0 && !q.served {
		q.idle = false // it came upon a bystander
	}
	if request.Verb == "list" && request.Name != "" && !q.acted && len(found) == 0 {
		q.idle = request.Namespace == hook.Namespace // elsewhere it may be there unrecorded
	}
}

// hookName is the same before and after a hook is created.
func hookName(hook *unstructured.Unstructured) string {
	return cmp.Or(hook.GetGenerateName(), hook.GetName())
}

func phaseAt(r *record.Recording, at time.Time) (name record.PhaseName) {
	for _, p := range r.Phases {
		if !p.Start.After(at) {
			name = p.Name
		}
	}
	return name
}

func (s search) String() string {
	what := s.Kind + " objects"
	if s.Name != "" {
		what = s.Ref.String()
	}
	if by := strings.Trim(s.selector+","+s.fields, ","); by != "" {
		what += " with " + by
	}
	return what
}
