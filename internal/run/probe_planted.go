package run

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/model/shell"
	"github.com/lifecycle/lifecycle/internal/record/observe"
	"github.com/lifecycle/lifecycle/internal/run/provoke/plant"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// plantingRounds bounds the lifecycles in which one planted object leads a hook to look for the next.
const plantingRounds = 3

func init() {
	probes[record.ProbePlanted] = probe{scripts: plantedScripts, rounds: plantingRounds, leftOut: idleSearches}
}

// plantedLifecycles returns the ordinary lifecycle, and the rounds so far.
func plantedLifecycles(ordinary *record.Recording) []*record.Recording {
	return append([]*record.Recording{ordinary}, slices.DeleteFunc(slices.Clone(ordinary.Probes), func(r *record.Recording) bool {
		return r.Probe != record.ProbePlanted
	})...)
}

// idleIn returns the searches that found nothing in any of the lifecycles.
func idleIn(lifecycles []*record.Recording) (all []inquiry) {
	for _, r := range lifecycles {
		for _, q := range inquiries(r) {
			if q.idle && !q.served && !slices.ContainsFunc(all, func(known inquiry) bool { return known.search == q.search }) {
				all = append(all, q)
			}
		}
	}
	return all
}

func plantedScripts(plan *Plan, ordinary *record.Recording) []script {
	lifecycles := plantedLifecycles(ordinary)
	idle := idleIn(lifecycles)
	if !slices.ContainsFunc(idle[len(idleIn(lifecycles[:len(lifecycles)-1])):], func(q inquiry) bool {
		return kube.IsCustomGroup(q.Group) || plant.KnownKind(kube.KindOf(q.Ref))
	}) {
		return nil
	}
	s := ordinaryScript(plan)
	s.wanted = idle
	return []script{s}
}

// idleSearches tells of the searches that nothing planted has led anywhere.
func idleSearches(ordinary *record.Recording) (gaps []record.Gap) {
	lifecycles := plantedLifecycles(ordinary)
	for _, q := range inquiries(lifecycles[len(lifecycles)-1]) {
		// With a selector and no round, judging says what to add.
		if q.idle && !q.acted && q.mayAct && (len(lifecycles) > 1 || q.selector == "") {
			hook := q.hook
			hook.Name = strings.ReplaceAll(hook.Name, ownNamespaceMark, ordinary.Release.Namespace)
			gaps = append(gaps, record.Gap{Kind: record.GapIdle, Object: hook, Message: strings.ReplaceAll(fmt.Sprintf(
				"%s looked for %s and acted on none, so that part of it was not exercised. Add one that it would take in afterInstall.",
				hook, q.search), ownNamespaceMark, ordinary.Release.Namespace)})
		}
	}
	return gaps
}

// plantFor plants what a hook has looked for in vain.
func (l *lifecycle) plantFor(ctx context.Context, hook *unstructured.Unstructured, action string) {
	here := strings.NewReplacer(ownNamespaceMark, l.namespace).Replace
	for i, q := range l.script.wanted {
		if here(q.hook.Name) != hookName(hook) || kube.HookAction(q.phase) != action {
			continue
		}
		names := []string{here(q.Name)}
		if q.Name == "" {
			names = append(plant.Names(q.script.Patterns), fmt.Sprintf("%s-planted-%d", l.plan.main.Release.Release, i+1))
		}
		for _, name := range names {
			ref := record.Ref{Group: q.Group, Kind: q.Kind, Namespace: here(q.Namespace), Name: name}
			if action != "delete" && l.releases.get(underTest).renders(ref) {
				continue // Helm would find its name taken
			}
			// A condition in the script may be meant for another kind, and not fit this one.
			made, err := l.place(ctx, record.PartyPlanted, ref, l.toBeFound(q, q.script.Conditions(), here))
			if err != nil {
				made, err = l.place(ctx, record.PartyPlanted, ref, l.toBeFound(q, nil, here))
			}
			l.log.debugf("planting %s: %v", ref, err) // idleSearches tells what that leaves out
			if made != nil {
				made.SetFinalizers(nil)
				body, _ := made.MarshalJSON() // it has just been sent
				l.log.addPlant(record.Plant{Ref: kube.RefOf(made), For: hookName(hook), Phase: q.phase, Body: body})
			}
		}
	}
}

// toBeFound makes an object meet a search.
func (l *lifecycle) toBeFound(q inquiry, conditions []shell.Condition, here func(string) string) dress {
	return func(u *unstructured.Unstructured) {
		if selector, err := labels.Parse(here(q.selector)); err == nil && !selector.Empty() {
			u.SetLabels(plant.Labels(selector))
		}
		for _, c := range conditions {
			if c.Path[0] != "kind" && !slices.Equal(c.Path, []string{"metadata", "namespace"}) && (q.Name == "" || !slices.Equal(c.Path, []string{"metadata", "name"})) {
				plant.Set(u, c.Path, c.Value)
			}
		}
		if selector, err := fields.ParseSelector(here(q.fields)); err == nil {
			for _, term := range selector.Requirements() {
				if term.Operator != selection.NotEquals {
					plant.Set(u, strings.Split(term.Field, "."), term.Value)
				}
			}
		}
		if slices.Contains(l.script.lingering, kube.KindOf(q.Ref)) {
			u.SetFinalizers([]string{observe.Finalizer})
		}
	}
}
