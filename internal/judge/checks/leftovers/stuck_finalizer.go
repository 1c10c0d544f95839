package leftovers

import (
	"net/http"
	"slices"

	"github.com/lifecycle/lifecycle/internal/judge/analysis"
	"github.com/lifecycle/lifecycle/internal/judge/checks"
	"github.com/lifecycle/lifecycle/internal/judge/describe"
	"github.com/lifecycle/lifecycle/internal/judge/finding"
	"github.com/lifecycle/lifecycle/internal/judge/remedy"
	"github.com/lifecycle/lifecycle/internal/model/catalog"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/model/logline"
	"github.com/lifecycle/lifecycle/internal/text/prose"
	"github.com/lifecycle/lifecycle/pkg/record"
)

var _ = checks.Define(checks.Definition{
	Name:    "stuck-finalizer",
	Summary: "An object is terminating, and nothing is left to release its finalizer.",
	Doc: `
A finalizer holds a deleted object, which then blocks the deletion of its namespace and of its CRD, for good. Usually Helm
removed the operator together with its custom resources. If the operator still runs, the finding names it and quotes its log.
A user's object that outlives its operator with a finalizer is "stranded": it can no longer be deleted.

Not a fault: a finalizer that is released shortly after the uninstall.

To fix it, delete the object in a pre-delete hook and wait for it there, while its controller still runs.`,
	Run: func(rel *index.Release) []*finding.Draft {
		survivors := eachSurvivor(index.StuckOnFinalizer, explainStuckFinalizer)(rel)
		return slices.Concat(survivors, heldByControllers(rel), strandedObjects(rel))
	},
})

func explainStuckFinalizer(rel *index.Release, survivor *index.Survivor, draft *finding.Draft) {
	// The finalizer is on the survivor itself, or on an object that the survivor waits for.
	stuck := rel.StuckOn(survivor)
	finalizers := prose.List(stuck.BlockingFinalizers(), "and")
	draft.Cleanup = finding.RemoveFinalizer
	draft.Held = stuck
	draft.AddEvent(survivor.Deleted.At, "%s deleted it", describe.Actor(rel, survivor.Deleted.By))
	draft.AddEvent(rel.End, "%s still has %s", stuck.Ref, finalizers)
	if stuck == survivor.Object {
		draft.Describe("held", heldMessage, finalizers)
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
	if holder := rel.Holder(stuck); holder != nil {
		blameHolder(draft, stuck, holder)
		if survivor.Is(kube.CRD) && stuck != survivor.Object && analysis.HookForKindOf(rel, stuck) == nil {
			draft.AddAdvice("Even then, any %s that is there at the uninstall holds the CRD: "+
				"keep the CRD, or delete them all in a `pre-delete` hook.", stuck.Kind)
		}
		return
	}
	for _, change := range slices.Backward(stuck.Changes) {
		if pod := rel.Objects.Pod(change.By.Pod); pod != nil && !pod.TopOwner().End().IsZero() {
			draft.AddEvent(pod.TopOwner().End(), "%s, which last wrote to it, was deleted", pod.AuthoredRef())
			break
		}
	}
	adviseDeletingInTime(rel, draft, stuck)
}

const heldMessage = "It is terminating, and nothing will release its finalizer %s."

// adviseDeletingInTime says how an object can be deleted while the controller of its finalizer still runs.
func adviseDeletingInTime(rel *index.Release, draft *finding.Draft, stuck *index.Object) {
	if hook := analysis.HookThatDeletedTooLate(rel, stuck); hook != nil {
		analysis.AdviseMoveToPreDelete(rel, draft, hook, stuck)
		return
	}
	if hook := analysis.HookForKindOf(rel, stuck); hook != nil && kube.IsCustomGroup(stuck.Group) {
		draft.SuspectPodFailure(hook.Ref)
		draft.Advise("Fix %s, the hook that should remove it: at `pre-delete` it must delete every %s, and wait until all are gone.",
			hook.Ref, stuck.Kind)
		draft.Propose(remedy.ShowObject(hook.Manifest))
		return
	}
	draft.Advise("%s, while its controller still runs.", analysis.DeleteAtEventAdvice(rel, stuck, "pre-delete"))
	draft.Propose(cleanupHook(rel, stuck))
	if rel.HoldsData(stuck) {
		draft.WarnOfDataLoss("To keep it, keep its controller and its CRD too.")
	}
}

// blameHolder names the controller that kept running and did not remove an object's finalizer, and quotes what it logged.
// No hook would help: it would wait for the same controller.
func blameHolder(draft *finding.Draft, stuck, holder *index.Object) {
	rel := draft.Release
	controller := holder.AuthoredRef()
	draft.AddSentence("Its controller, %s, was running and did not let go.", controller)
	until := rel.End
	if !holder.TopOwner().End().IsZero() {
		until = holder.TopOwner().End()
	}
	line, place := holder.Complaint(stuck, stuck.Deleted.At, until)
	if line.Text != "" {
		draft.AddFact("%s said: %s", controller, describe.LogLine(line.Text))
		draft.Where.Container = place.Container
		draft.Where.Line = place.Line
	}
	wasDenied := slices.ContainsFunc(holder.Requests, func(r *record.Request) bool {
		return r.Code == http.StatusForbidden && r.At.After(stuck.Deleted.At) && r.At.Before(until)
	})
	switch {
	case wasDenied:
		draft.Suspect(controller, catalog.DeniedRequest)
		draft.CauseMayBeEarlier = true
		draft.Advise("Give %s the permission that it was denied in the teardown.", controller)
	case logline.IsError(line.Text):
		draft.Advise("Remove what %s logs as the obstacle. If that is another object, have that one deleted first, and waited for.",
			controller)
	default:
		draft.AddFact("%s logged no error after the deletion", controller)
		draft.Advise("Have %s remove its finalizer from a %s that is being deleted, or remove what it waits for.",
			controller, stuck.Kind)
	}
	draft.Propose(remedy.ShowObject(holder.TopOwner().Manifest))
}

// heldByControllers returns a draft for each object that a running controller did not release, whatever the uninstall then did:
// one that the user deleted before the uninstall, or one that a hook waited for in vain. Most are survivors as well, whose drafts
// come first.
func heldByControllers(rel *index.Release) []*finding.Draft {
	uninstall := rel.Phase(record.PhaseUninstall)
	var drafts []*finding.Draft
	for _, o := range rel.Objects.All {
		if uninstall == nil || o.Deleted.At.IsZero() {
			continue
		}
		finalizers := o.BlockingFinalizers()
		metUninstall := o.Fate == record.FateDeletedFirst && o.Deleted.At.Before(uninstall.Start) && o.Gone.After(uninstall.Start)
		if metUninstall {
			finalizers = kube.Metadata(o.InstalledState()).Finalizers
		}
		blockedUninstall := o.Survived() && rel.UninstallBlocked() && rel.ShouldBeGone(o) && !o.Is(kube.PVC)
		if len(finalizers) == 0 || !metUninstall && !blockedUninstall {
			continue
		}
		if holder := rel.Holder(o); holder != nil {
			draft := newSurvivorDraft(rel, o).Describe("held", heldMessage, prose.List(finalizers, "and"))
			draft.Cleanup = finding.RemoveFinalizer
			draft.Held = o
			draft.AddOwnDeletion(o)
			blameHolder(draft, o, holder)
			drafts = append(drafts, draft)
		}
	}
	return drafts
}

// strandedObjects returns a draft for each user's object that may stay, and still has a finalizer now that the uninstall has
// removed its controller.
func strandedObjects(rel *index.Release) []*finding.Draft {
	var drafts []*finding.Draft
	for _, o := range rel.Objects.All {
		mayStay := o.Party == record.PartyUser && o.Parent == "" && (o.Fate == record.FateAny || o.Fate == record.FateKept)
		if !mayStay || !o.Survived() || o.Terminating() || !remedy.NeedsControllerToGo(o) {
			continue
		}
		controllers := rel.ControllersOf(o)
		stillRuns := slices.ContainsFunc(controllers, func(pod *index.Object) bool { return pod.TopOwner().End().IsZero() })
		if stillRuns || !slices.ContainsFunc(controllers, rel.Owns) {
			continue
		}
		draft := newSurvivorDraft(rel, o)
		draft.Cleanup = finding.RemoveFinalizer
		draft.Held = o
		draft.Describe("stranded", "The uninstall removes its controller and leaves its finalizer %s, so it can no longer be deleted.",
			prose.List(o.BlockingFinalizers(), "and"))
		draft.AddOtherDeletion(controllers[0].TopOwner())
		switch {
		case o.Sample == nil:
			draft.Severity = finding.Warning
			draft.Advise("In a `post-delete` hook, take that finalizer off every %s that has it.", o.Kind)
		case analysis.HookForKindOf(rel, o) != nil:
			adviseDeletingInTime(rel, draft, o)
		default:
			draft.Advise("Tell users to delete every %s before the uninstall, or offer a `pre-delete` hook that does.", o.Kind)
		}
		drafts = append(drafts, draft)
	}
	return drafts
}
