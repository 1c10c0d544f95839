package leftovers

import (
	"slices"

	"github.com/lifecycle/lifecycle/internal/judge/analysis"
	"github.com/lifecycle/lifecycle/internal/judge/checks"
	"github.com/lifecycle/lifecycle/internal/judge/describe"
	"github.com/lifecycle/lifecycle/internal/judge/finding"
	"github.com/lifecycle/lifecycle/internal/model/catalog"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/text/prose"
)

var _ = checks.Define(checks.Definition{
	Name:    "stuck-finalizer",
	Summary: "An object is terminating, and nothing is left to release its finalizer.",
	Doc: `
The object was deleted but a finalizer holds it. Usually Helm removed the operator together with its custom resources, so
nobody is left to do the finalizer's work. The object then blocks the deletion of its namespace and of its CRD, for good.

Not a fault: a finalizer that is released shortly after the uninstall.

To fix it, delete the object in a pre-delete hook and wait for it there, while its controller still runs.`,
	Run: eachSurvivor(index.StuckOnFinalizer, explainStuckFinalizer),
})

func explainStuckFinalizer(rel *index.Release, survivor *index.Survivor, draft *finding.Draft) {
	// The finalizer is on the survivor itself, or on an object that the survivor waits for.
	stuck := rel.StuckOn(survivor)
	finalizers := prose.List(stuck.BlockingFinalizers(), "and")
	draft.Cleanup = finding.RemoveFinalizer
	draft.AddEvent(survivor.Deleted.At, "%s deleted it", describe.Actor(rel, survivor.Deleted.By))
	draft.AddEvent(rel.End, "%s still has %s", stuck.Ref, finalizers)
	if stuck == survivor.Object {
		draft.Describe("held", "It is terminating, and nothing will release its finalizer %s.", finalizers)
	} else {
		draft.Describe("waiting", "It is terminating and waits for %s, whose finalizer %s nothing will release.", stuck.Ref, finalizers)
		draft.Suspect(stuck.Ref, catalog.SurvivingObject)
	}

	if pod := rel.MountingPod(stuck); pod != nil && slices.Contains(stuck.Meta.Finalizers, kube.PVCProtectionFinalizer) {
		draft.AddFact("%s still mounts it", pod.Ref)
		draft.Suspect(pod.AuthoredRef(), catalog.SurvivingObject)
		draft.Advise("Remove %s with the release: a PVC cannot go while a pod, even a finished one, mounts it.", pod.AuthoredRef())
		return
	}
	for _, change := range slices.Backward(stuck.Changes) {
		if pod := rel.Objects.Pod(change.By.Pod); pod != nil && !pod.TopOwner().End().IsZero() {
			draft.AddEvent(pod.TopOwner().End(), "%s, which last wrote to it, was deleted", pod.AuthoredRef())
			break
		}
	}
	if hook := analysis.HookThatDeletedTooLate(rel, stuck); hook != nil {
		analysis.AdviseMoveToPreDelete(rel, draft, hook, stuck)
		return
	}
	draft.Advise("%s, while its controller still runs.", analysis.DeleteAtEventAdvice(rel, stuck, "pre-delete"))
	draft.Propose(cleanupHook(rel, stuck))
	if rel.HoldsData(stuck) {
		draft.WarnOfDataLoss("To keep it, keep its controller and its CRD too.")
	}
}
