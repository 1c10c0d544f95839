package gaps

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"

	"github.com/lifecycle/lifecycle/internal/judge/describe"
	"github.com/lifecycle/lifecycle/internal/model/catalog"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// hookGaps returns the gaps about hooks that did not run, or whose run shows less than it should.
func hookGaps(rel *index.Release) []*Gap {
	var all []*Gap
	for _, hook := range rel.Hooks {
		all = append(all, hookRun{rel: rel, HookRun: hook}.gaps()...)
	}
	all = append(all, hooksTurnedOff(rel)...)
	if rel.Probe != "" {
		return all
	}
	return slices.Concat(all, hooksThatNeedAProbe(rel), selectorsThatFoundNothing(rel))
}

// hooksTurnedOff returns a gap for each Job or Pod hook that the scenario or the installer kept from running.
func hooksTurnedOff(rel *index.Release) []*Gap {
	installHooksOff := rel.InstallHooksOff && rel.Environment.Traits.RunsHooks
	var all []*Gap
	for _, m := range rel.Manifests.All {
		turnedOff := rel.UninstallHooksOff && m.Hook.On("pre-delete", "post-delete") ||
			installHooksOff && m.Hook.On("pre-install", "post-install", kube.SyncEvent)
		if turnedOff && kube.IsJobOrPod(m.Ref) {
			all = append(all, newGap(catalog.HookNotRun, m.Ref,
				"%s, %s, did not run: this scenario runs no such hooks.", m.Ref, describe.Hook(m)))
		}
	}
	return all
}

// hooksThatNeedAProbe returns a gap for each hook that runs only in an upgrade or a rollback, if no probe performed that step.
func hooksThatNeedAProbe(rel *index.Release) []*Gap {
	// The rollback probe makes an upgrade too.
	if !rel.Environment.Traits.RunsHooks || hasProbe(rel, record.ProbeRollback) {
		return nil
	}
	var all []*Gap
	for _, m := range rel.Manifests.All {
		needsNoProbe := m.Hook.On("pre-install", "post-install", "pre-delete", "post-delete", kube.SyncEvent, kube.SyncFailEvent)
		if m.Hook == nil || !kube.IsJobOrPod(m.Ref) || needsNoProbe {
			continue
		}
		probe := record.ProbeRollback
		if m.Hook.On("pre-upgrade", "post-upgrade") {
			probe = record.ProbeUpgrade
		}
		if !hasProbe(rel, probe) {
			all = append(all, newGap(catalog.HookNotRun, m.Ref,
				"%s, %s, did not run. Use --probes %s to see it.", m.Ref, describe.Hook(m), probe))
		}
	}
	return all
}

// hasProbe reports whether the recording holds a lifecycle of a probe.
func hasProbe(rel *index.Release, probe record.Probe) bool {
	return slices.ContainsFunc(rel.Probes, func(rec *record.Recording) bool { return rec != nil && rec.Probe == probe })
}

// selectorsThatFoundNothing returns a gap for each label selector with which a delete hook found nothing to delete.
// The planted probe creates such objects, so there is no gap if it ran.
func selectorsThatFoundNothing(rel *index.Release) []*Gap {
	if hasProbe(rel, record.ProbePlanted) {
		return nil
	}
	var all []*Gap
	for _, query := range rel.HookQueries() {
		if !query.Hook.RanInUninstall() || !rel.FoundNothingToDelete(query) {
			continue
		}
		// If the selector missed an object that outlived the release, the finding about that object says more than the gap
		// would.
		wasMissed := func(o *index.Object) bool { return query.InScope(o) && o.Survived() && rel.ShouldBeGone(o) }
		if slices.ContainsFunc(rel.Objects.OfKind(kube.KindOf(query.Scope)), wasMissed) {
			continue
		}
		all = append(all, newGap(catalog.SelectorNotExercised, query.Hook.Ref,
			"%s found no %s with %s, so its cleanup was not exercised. Add an afterInstall %s with the labels %s.",
			query.Hook.Ref, query.Resource, query.Selector, query.Scope.Kind, exampleLabels(query.Labels)))
	}
	return all
}

// exampleLabels returns labels that a selector would match, as YAML.
func exampleLabels(selector labels.Selector) string {
	requirements, _ := selector.Requirements()
	var pairs []string
	for _, requirement := range requirements {
		switch requirement.Operator() {
		case selection.Equals, selection.DoubleEquals, selection.In:
			pairs = append(pairs, requirement.Key()+": "+requirement.Values().List()[0])
		case selection.Exists:
			pairs = append(pairs, requirement.Key()+": any")
		}
	}
	return "{" + strings.Join(pairs, ", ") + "}"
}
