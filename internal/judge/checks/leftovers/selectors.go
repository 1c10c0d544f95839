package leftovers

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"

	"github.com/lifecycle/lifecycle/internal/judge/finding"
	"github.com/lifecycle/lifecycle/internal/judge/remedy"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/text/suggest"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// blameSelector reports whether a delete hook searched for a surviving object with a label selector that misses it.
// If so, it adds the labels that differ and the advice to the draft.
func blameSelector(rel *index.Release, draft *finding.Draft, o *index.Object) bool {
	query, unmet := nearestMiss(rel, o)
	if query == nil {
		return false
	}
	hook := query.Hook
	draft.AddSentence("The selector of %s misses it.", hook.Ref)
	draft.AddEvent(query.At, "%s searched for %s", hook.Ref, query.Selector)
	for _, requirement := range unmet {
		if value, has := o.Meta.Labels[requirement.Key()]; has {
			draft.AddFact("it has %s=%s, not %s", requirement.Key(), value, requirement.String())
		} else {
			draft.AddFact("it has no label %s; its labels are {%s}", requirement.Key(), labels.Set(o.Meta.Labels))
		}
	}

	key := unmet[0].Key()
	if _, has := o.Meta.Labels[key]; !has {
		key = remedy.ReleaseLabel(rel, o.Meta.Labels)
	}
	// A hook that found other objects with this selector still needs it.
	if key == "" || len(unmet) > 1 || !rel.FoundNothingToDelete(query) {
		draft.Advise("Give it the labels that %s selects, or have the hook select its labels too.", hook.Ref)
		draft.Propose(remedy.ShowSelector(hook.Manifest, unmet[0]))
		return true
	}
	term := remedy.TemplatedLabel(rel, key, o.Meta.Labels[key])
	draft.Advise("In %s, select %s.", hook.Ref, term).Propose(remedy.ReplaceInSelector(hook.Manifest, unmet[0], term))
	return true
}

// isMissedByCleanup reports whether a delete hook seems meant to remove an object that the installer leaves on purpose. That
// is so if its selector for the kind found nothing, although it describes other objects that the release renders, or is a
// slip for one of the object's labels, or is for CRDs that no pod may create. Any other selector may be for objects that only a
// running operator creates.
func isMissedByCleanup(rel *index.Release, o *index.Object) bool {
	query, unmet := nearestMiss(rel, o)
	if query == nil || !rel.FoundNothingToDelete(query) {
		return false
	}
	describes := func(m *record.Manifest) bool { return query.Labels.Matches(labels.Set(kube.Metadata(m.Body).Labels)) }
	isSlip := len(unmet) == 1 && (isNearValue(unmet[0], o.Meta.Labels) || isUnderOtherKey(unmet[0], o.Meta.Labels))
	return slices.ContainsFunc(rel.Manifests.All, describes) || isSlip || o.Is(kube.CRD) && !anyPodMayCreate(rel, o.Ref)
}

// isUnderOtherKey reports whether a requirement asks for a value that another label has.
func isUnderOtherKey(requirement labels.Requirement, have map[string]string) bool {
	return requirement.Operator() == selection.Equals &&
		slices.Contains(slices.Collect(maps.Values(have)), requirement.ValuesUnsorted()[0])
}

// anyPodMayCreate reports whether a pod of the release, apart from its delete hooks, may create an object.
func anyPodMayCreate(rel *index.Release, object record.Ref) bool {
	return slices.ContainsFunc(rel.Manifests.All, func(m *record.Manifest) bool {
		spec := kube.PodSpec(m.Ref, m.Body)
		return spec != nil && !m.Hook.On("pre-delete", "post-delete") &&
			rel.RBAC().May(kube.ServiceAccountOf(rel.Manifests.InstalledRef(m).Namespace, spec), object, "create")
	})
}

// isNearValue reports whether a requirement asks for nearly the value that a label has.
func isNearValue(requirement labels.Requirement, have map[string]string) bool {
	asksForValue := requirement.Operator() == selection.Equals || requirement.Operator() == selection.DoubleEquals
	return asksForValue && suggest.Nearest(have[requirement.Key()], requirement.ValuesUnsorted()) != ""
}

// nearestMiss returns the query of a delete hook that came nearest to matching an object, and the requirements of its selector
// that the object does not meet. The query is nil if no hook searched for that kind in the object's namespace.
func nearestMiss(rel *index.Release, o *index.Object) (nearest *index.HookQuery, unmet labels.Requirements) {
	isMet := func(requirement labels.Requirement) bool { return requirement.Matches(labels.Set(o.Meta.Labels)) }
	for _, query := range rel.HookQueries() {
		if !query.InScope(o) || query.Matches(o) || !slices.Contains(rel.HooksAllowedToDelete(o), query.Hook) {
			continue
		}
		requirements, _ := query.Labels.Requirements()
		requirements = slices.DeleteFunc(slices.Clone(requirements), isMet)
		if nearest == nil || len(requirements) < len(unmet) {
			nearest = query
			unmet = requirements
		}
	}
	return nearest, unmet
}
