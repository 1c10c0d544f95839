package probe

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/selection"

	"github.com/lifecycle/lifecycle/internal/cluster/proxy"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/model/shell"
	"github.com/lifecycle/lifecycle/internal/plan"
	"github.com/lifecycle/lifecycle/internal/record/observe"
	"github.com/lifecycle/lifecycle/internal/run/guard"
	"github.com/lifecycle/lifecycle/internal/run/provoke"
	"github.com/lifecycle/lifecycle/internal/run/provoke/plant"
	"github.com/lifecycle/lifecycle/internal/run/release"
	"github.com/lifecycle/lifecycle/internal/run/script"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// planted creates the objects that a hook looked for and did not find, so that the rest of the hook's script runs too.
// Creating such an object is called planting it. One planted object may lead the hook to look for another, so the probe
// takes several rounds.
var planted = Probe{Name: record.ProbePlanted, Scripts: plantedScripts, Rounds: 3, Gaps: unexercisedQueries}

// namespacePlaceholder stands for the release's random namespace, which differs from one lifecycle to the next.
const namespacePlaceholder = "{namespace}"

// kubectlWrites are the kubectl commands by which a script shows that it acts on what it finds.
var kubectlWrites = []string{"delete", "patch", "annotate", "label", "scale", "apply", "replace", "create", "taint", "rollout"}

// queryKey identifies a hook's query across lifecycles. In its strings, namespacePlaceholder replaces the random namespace.
type queryKey struct {
	// hook has no namespace.
	hook  record.Ref
	phase record.PhaseName
	// target has a name only if the hook asked for one.
	target           record.Ref
	selector, fields string
}

func (k queryKey) String() string {
	what := k.target.Kind + " objects"
	if k.target.Name != "" {
		what = k.target.String()
	}
	if selectors := strings.Trim(k.selector+","+k.fields, ","); selectors != "" {
		what += " with " + selectors
	}
	return what
}

// fruitlessQuery is a query that found none of the release's own objects in one lifecycle.
type fruitlessQuery struct {
	queryKey
	script *shell.Script
	// foundPlanted is set if the query named or selected a planted object.
	foundPlanted bool
	// mayWrite is set if the hook has the permission to write to the resource. wrote is set if it wrote to an object that it
	// found.
	mayWrite, wrote bool
}

func plantedScripts(p *plan.Plan, ordinary *index.Release) []script.Script {
	lifecycles := ordinaryAndPlanted(ordinary)
	wanted := queriesToPlantFor(lifecycles)
	knownBeforeLastRound := len(queriesToPlantFor(lifecycles[:len(lifecycles)-1]))
	canPlant := func(q fruitlessQuery) bool {
		return kube.IsCustomGroup(q.target.Group) || plant.KnownKind(kube.KindOf(q.target))
	}
	if !slices.ContainsFunc(wanted[knownBeforeLastRound:], canPlant) {
		return nil
	}
	s := script.Base(p)
	s.SetProvocation(planting(wanted, provoke.AlwaysLingering()))
	return []script.Script{s}
}

// ordinaryAndPlanted returns the ordinary lifecycle, followed by this probe's rounds so far.
func ordinaryAndPlanted(ordinary *index.Release) []*index.Release {
	lifecycles := []*index.Release{ordinary}
	for _, r := range ordinary.Probes {
		if r.Probe == record.ProbePlanted {
			lifecycles = append(lifecycles, Index(r))
		}
	}
	return lifecycles
}

// queriesToPlantFor returns the queries that found nothing in any one of the lifecycles, in the order of their first appearance.
func queriesToPlantFor(lifecycles []*index.Release) []fruitlessQuery {
	var wanted []fruitlessQuery
	seen := map[queryKey]bool{}
	for _, rel := range lifecycles {
		for _, q := range fruitlessQueries(rel) {
			if !q.foundPlanted && !seen[q.queryKey] {
				seen[q.queryKey] = true
				wanted = append(wanted, q)
			}
		}
	}
	return wanted
}

// unexercisedQueries returns a gap for each query on which the hook did not act even in the last round.
func unexercisedQueries(_ *plan.Plan, ordinary *index.Release) []record.Gap {
	lifecycles := ordinaryAndPlanted(ordinary)
	inOrdinary := strings.NewReplacer(namespacePlaceholder, ordinary.Namespace).Replace
	var gaps []record.Gap
	for _, q := range fruitlessQueries(lifecycles[len(lifecycles)-1]) {
		// If nothing was planted for a label selector, package judge reports the query with better advice.
		leftToJudge := len(lifecycles) == 1 && q.selector != ""
		if q.wrote || !q.mayWrite || leftToJudge {
			continue
		}
		hook := q.hook
		hook.Name = inOrdinary(hook.Name)
		message := fmt.Sprintf("%s looked for %s and acted on none, so that part of it was not exercised. "+
			"Add one that it would take in afterInstall.", hook, inOrdinary(q.String()))
		gaps = append(gaps, record.Gap{Kind: record.GapIdle, Object: hook, Message: message})
	}
	return gaps
}

// fruitlessQueries returns the queries of a lifecycle's hooks that found none of the release's objects. It includes only the
// hooks that would act on what they find.
func fruitlessQueries(rel *index.Release) []fruitlessQuery {
	var fruitless []fruitlessQuery
	scripts := map[*record.Manifest]*shell.Script{}
	seen := map[queryKey]bool{}
	for _, query := range rel.AllHookQueries() {
		key := keyOf(rel, query)
		if seen[key] || !couldFindAnything(rel, query) {
			continue
		}
		seen[key] = true
		hook := query.Hook.Manifest
		if scripts[hook] == nil {
			scripts[hook] = rel.Script(hook)
		}
		outcome := rel.OutcomeOf(query)
		q := fruitlessQuery{
			queryKey:     key,
			script:       scripts[hook],
			foundPlanted: !listsEverything(query) && slices.ContainsFunc(outcome.Found, isPlanted),
			mayWrite:     mayWrite(rel, query),
			wrote:        len(outcome.WrittenTo) > 0 || outcome.DeletedCollection,
		}
		if (q.mayWrite || q.script.Says(kubectlWrites...)) && q.isFruitless(query, outcome) {
			fruitless = append(fruitless, q)
		}
	}
	return fruitless
}

func isPlanted(o *index.Object) bool { return o.Party == record.PartyPlanted }

func listsEverything(q *index.HookQuery) bool {
	return q.Name == "" && q.Selector == "" && q.Fields == ""
}

func (q fruitlessQuery) isFruitless(query *index.HookQuery, outcome index.QueryOutcome) bool {
	switch {
	case outcome.CreatedIt: // the hook only checked whether it had to create the object
		return false
	case listsEverything(query): // only its later writes show which items of a whole list the hook wants
		wroteToReal := slices.ContainsFunc(outcome.WrittenTo, func(o *index.Object) bool { return !isPlanted(o) })
		filters := len(q.script.Patterns) > 0 || len(q.script.Conditions()) > 0
		return !wroteToReal && (q.mayWrite || filters)
	case query.Name != "" && len(outcome.Found) == 0:
		// A list by name succeeds either way. In another namespace, the object may exist without being recorded.
		return query.Verb != "list" || query.Namespace == query.Hook.Ref.Namespace
	case query.Name != "" && !q.foundPlanted:
		return false
	}
	return !slices.ContainsFunc(outcome.Found, func(o *index.Object) bool { return !o.IsFixture() })
}

// couldFindAnything reports whether a query is for something that could be planted, and that the hook really wants.
func couldFindAnything(rel *index.Release, q *index.HookQuery) bool {
	// kubectl gets the namespace only to word its error about a missing object.
	if q.Scope.Kind == "" || q.Resource == "events" || q.Resource == "namespaces" && q.Verb == "get" {
		return false
	}
	return q.Namespace == "" || rel.Objects.Latest(kube.RefTo(kube.Namespace, "", q.Namespace)) != nil
}

func mayWrite(rel *index.Release, q *index.HookQuery) bool {
	resource := schema.GroupResource{Group: q.Group, Resource: q.Resource}
	return slices.ContainsFunc(rel.RBAC().GrantsOf(q.Hook.ServiceAccount()), func(grant *index.Grant) bool {
		return grant.AllowsOnSome(resource, "delete", "deletecollection", "patch", "update")
	})
}

func keyOf(rel *index.Release, q *index.HookQuery) queryKey {
	portable := func(text string) string {
		if !slices.Contains(rel.RandomNamespaces, rel.Namespace) {
			return text
		}
		return strings.ReplaceAll(text, rel.Namespace, namespacePlaceholder)
	}
	hook := q.Hook.Object
	key := queryKey{
		hook:     kube.RefTo(kube.KindOf(hook.Ref), "", portable(cmp.Or(hook.Meta.GenerateName, hook.Name))),
		phase:    q.Hook.Phase.Name,
		target:   kube.RefTo(kube.KindOf(q.Scope), "", portable(q.Name)),
		selector: portable(q.Selector),
	}
	if kind, _ := rel.Kinds.Served(q.Group, q.Resource); kind.Namespaced {
		key.target.Namespace = portable(cmp.Or(q.Namespace, rel.Namespace))
	}
	if q.Name == "" { // with a name, the field selector only repeats it
		key.fields = portable(q.Fields)
	}
	return key
}

// planting returns the provocation that creates objects for each query, just before its hook is created. Planted objects of
// the kinds in lingering get a finalizer, so that they stay for a while after they are deleted.
func planting(wanted []fruitlessQuery, lingering []schema.GroupKind) provoke.Provocation {
	return provoke.Provocation{
		Name:  "planting",
		Needs: guard.DisposableCluster,
		Intercept: func(ctx context.Context, l provoke.Lifecycle, r *release.Release, call proxy.Call) error {
			if r.Party != record.PartyRelease || !release.CreatesHook(call) {
				return nil
			}
			p := planter{
				lifecycle: l,
				hook:      cmp.Or(call.Object.GetGenerateName(), call.Object.GetName()),
				action:    r.Progress().Action,
				lingering: lingering,
			}
			return p.plantAll(ctx, wanted)
		},
	}
}

// planter plants the objects for one hook that is about to be created.
type planter struct {
	lifecycle provoke.Lifecycle
	hook      string
	// action is as in release.Progress.
	action    string
	lingering []schema.GroupKind
}

// resolve puts this lifecycle's namespace in the place of namespacePlaceholder.
func (p planter) resolve(text string) string {
	return strings.ReplaceAll(text, namespacePlaceholder, p.lifecycle.Namespaces().Main)
}

func (p planter) plantAll(ctx context.Context, wanted []fruitlessQuery) error {
	plantedAny := false
	for i, q := range wanted {
		if p.resolve(q.hook.Name) != p.hook || kube.HookAction(q.phase) != p.action {
			continue
		}
		names := []string{p.resolve(q.target.Name)}
		if q.target.Name == "" {
			fallback := fmt.Sprintf("%s-planted-%d", p.lifecycle.Plan().Main.ReleaseName(), i+1)
			names = append(plant.Names(q.script.Patterns), fallback)
		}
		for _, name := range names {
			if p.plant(ctx, q, kube.RefTo(kube.KindOf(q.target), p.resolve(q.target.Namespace), name)) {
				plantedAny = true
			}
		}
	}
	if !plantedAny {
		return nil
	}
	return p.lifecycle.Session().Sync(ctx) // the watch of a new CRD could otherwise miss an object's whole life
}

// plant creates one object that matches a query, and reports whether it did.
func (p planter) plant(ctx context.Context, q fruitlessQuery, ref record.Ref) bool {
	if p.action != "delete" && p.lifecycle.Releases().Get(release.Main).Renders(ref) {
		return false // Helm would find the name taken
	}
	create := func(conditions []shell.Condition) (*unstructured.Unstructured, error) {
		mutate := func(u *unstructured.Unstructured) { p.makeMatch(u, q, conditions) }
		return provoke.CreateFixture(ctx, p.lifecycle, record.PartyPlanted, ref, mutate)
	}
	created, err := create(q.script.Conditions())
	if err != nil { // a condition in the script may be meant for another kind, and be invalid for this one
		created, err = create(nil)
	}
	log := p.lifecycle.Session().Log
	log.Debugf("planting %s: %v", ref, err) // unexercisedQueries reports what a failure leaves untested
	if created == nil {
		return false
	}
	created.SetFinalizers(nil)
	body, _ := created.MarshalJSON() // it has just been sent as JSON
	log.AddPlant(record.Plant{Ref: kube.RefOf(created), For: p.hook, Phase: q.phase, Body: body})
	return true
}

// makeMatch changes an object so that it matches a query's selectors, and the conditions that the hook's script puts on
// fields.
func (p planter) makeMatch(u *unstructured.Unstructured, q fruitlessQuery, conditions []shell.Condition) {
	if selector, err := labels.Parse(p.resolve(q.selector)); err == nil && !selector.Empty() {
		u.SetLabels(plant.Labels(selector))
	}
	for _, condition := range conditions {
		path := strings.Join(condition.Path, ".")
		setByQuery := condition.Path[0] == "kind" || path == "metadata.namespace" || path == "metadata.name" && q.target.Name != ""
		if !setByQuery {
			plant.Set(u, condition.Path, condition.Value)
		}
	}
	if selector, err := fields.ParseSelector(p.resolve(q.fields)); err == nil {
		for _, term := range selector.Requirements() {
			if term.Operator != selection.NotEquals {
				plant.Set(u, strings.Split(term.Field, "."), term.Value)
			}
		}
	}
	if slices.Contains(p.lingering, kube.KindOf(q.target)) {
		u.SetFinalizers([]string{observe.Finalizer})
	}
}
