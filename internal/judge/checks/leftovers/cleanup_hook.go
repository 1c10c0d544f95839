package leftovers

import (
	"github.com/lifecycle/lifecycle/internal/judge/analysis"
	"github.com/lifecycle/lifecycle/internal/judge/remedy"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/sys/ordered"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// cleanupHook returns an intent to add a delete hook that removes an object, along with the other leftovers that it can
// remove. The intent is empty if the installer would not run the hook, or if so many objects remain that a hook which lists
// them all is no reasonable fix.
func cleanupHook(rel *index.Release, object *index.Object) remedy.Intent {
	total := 0
	for _, survivors := range rel.Survivors() {
		total += len(survivors)
	}
	if !rel.Environment.Traits.RunsHooks || rel.UninstallHooksOff || total > 10*remedy.MostCleanupTargets {
		return remedy.Intent{}
	}
	var candidates []*index.Object
	for reason, survivors := range rel.Survivors() {
		for _, survivor := range survivors {
			target := cleanupTarget(rel, reason, survivor)
			if target != nil && !rel.IsUsersOwn(target) && (target == object || !isPVCOfChartsStatefulSet(target)) {
				candidates = ordered.Add(candidates, target)
			}
		}
	}
	return remedy.AddCleanupHook(object, candidates)
}

// isPVCOfChartsStatefulSet reports whether an object is a PVC of a StatefulSet that the chart renders. The StatefulSet's
// retention policy is a better fix for such a PVC than a hook.
func isPVCOfChartsStatefulSet(o *index.Object) bool {
	statefulSet := analysis.StatefulSetOf(o)
	return statefulSet != nil && statefulSet.Manifest != nil
}

// cleanupTarget returns the object that a hook must delete in order to remove a survivor, or nil if a hook is the wrong fix.
func cleanupTarget(rel *index.Release, reason index.SurvivalReason, survivor *index.Survivor) *index.Object {
	switch {
	case reason == index.StuckOnFinalizer:
		return rel.StuckOn(survivor)
	case reason == index.StillTerminating, reason == index.KeptByPolicy:
		return nil
	case survivor.IsHook():
		fixedByDeletePolicy := reason == index.UntrackedHook && mayBeDeletedOnSuccess(rel, survivor.Manifest)
		if fixedByDeletePolicy || survivor.Kept() || survivor.Is(kube.CRD) {
			return nil
		}
	case survivor.Manifest != nil, survivor.Is(kube.PV), isLeaderElectionLock(survivor.Object):
		return nil
	}
	return survivor.Object
}

// mayBeDeletedOnSuccess reports whether the hook-succeeded policy is safe for a hook object.
// With that policy, the next upgrade deletes the object from the releases that are already installed.
func mayBeDeletedOnSuccess(rel *index.Release, m *record.Manifest) bool {
	kind := kube.KindOf(m.Ref)
	mayHoldInstalledData := kube.OutlastsInstall(m.Hook) && (kind == kube.Secret || kube.HoldsData(kind) || m.LogIsInNotes)
	return analysis.OnlyServesHooks(rel, m) && !mayHoldInstalledData && !m.UsedWithOtherValues
}
