package leftovers

import (
	"slices"

	"github.com/lifecycle/lifecycle/internal/judge/describe"
	"github.com/lifecycle/lifecycle/internal/judge/finding"
	"github.com/lifecycle/lifecycle/internal/judge/remedy"
	"github.com/lifecycle/lifecycle/internal/model/catalog"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// eachSurvivor returns a check's Run function for the survivors, which are the objects that outlived the release, that have
// the given reason. It creates each draft with the object's origin as evidence, and explain adds the message and the advice.
func eachSurvivor(
	reason index.SurvivalReason, explain func(*index.Release, *index.Survivor, *finding.Draft),
) func(*index.Release) []*finding.Draft {
	return func(rel *index.Release) []*finding.Draft {
		var drafts []*finding.Draft
		for _, survivor := range rel.Survivors()[reason] {
			draft := newSurvivorDraft(rel, survivor.Object)
			explain(rel, survivor, draft)
			if reason == index.NeverDeleted || reason == index.RetainedStorage {
				blameTeardown(rel, draft, survivor.Object)
			}
			if len(survivor.Dependents) > 0 {
				draft.AddFact("with it: %s", describe.Objects(survivor.Dependents))
			}
			drafts = append(drafts, draft)
		}
		return drafts
	}
}

func newSurvivorDraft(rel *index.Release, o *index.Object) *finding.Draft {
	draft := finding.New(rel, o.Ref)
	draft.Survivor = o
	draft.Where.UID = o.UID
	if o.Manifest != nil {
		draft.Object = rel.Manifests.InstalledRef(o.Manifest)
		draft.About = describe.Hook(o.Manifest)
	}
	if origin := o.OriginManifest(); origin != nil {
		draft.Source = origin.Source
	}
	draft.AddEvent(o.Created.At, "created: %s", describe.Origin(o))
	return draft
}

// blameTeardown rewrites the draft for an object that an operator created for a sample, and that outlived the sample.
func blameTeardown(rel *index.Release, draft *finding.Draft, o *index.Object) {
	samples := rel.SamplesBehind(o)
	if len(samples) == 0 || draft.Severity == finding.Note || isLeaderElectionLock(o) {
		return
	}
	kind := "custom resource"
	if len(samples) == 1 {
		kind = samples[0].Kind
		draft.AddOtherDeletion(samples[0])
	}
	code := draft.Code
	if code == "after-install" {
		code = "run-time"
	}
	draft.Describe(code, "It was made for a %s, and stays when that is deleted.", kind)
	draft.Advise("Have the operator make the %s its owner, or delete it before it removes its finalizer from the %s.", kind, kind)
	for _, controller := range rel.ControllersOf(samples[0]) {
		draft.Suspect(controller.AuthoredRef(), catalog.DeniedRequest)
		draft.Propose(remedy.ShowObject(controller.TopOwner().Manifest))
	}
	if rel.HoldsData(o) {
		draft.WarnOfDataLoss(allowItToStay)
	}
}

// allowItToStay says how to keep the data of an object that the advice would delete.
const allowItToStay = `To keep what it holds, say that it stays with an "allow" entry.`

// describeNotRendered gives a draft the message for an object that the scenario created, or that was created at run time.
func describeNotRendered(rel *index.Release, draft *finding.Draft, o *index.Object) {
	if o.Party == record.PartyUser {
		draft.Describe("after-install", "The scenario says that the uninstall removes it, but nothing did.")
	} else {
		draft.Describe("run-time", "It was made at run time, so %s does not know of it.", describe.Installer(rel))
	}
}

// blameDeleteHook reports whether a delete hook was meant to remove a surviving object and was denied or failed. If so, it
// names that hook's findings as possible causes of the draft, and advises fixing the hook.
func blameDeleteHook(rel *index.Release, draft *finding.Draft, o *index.Object) bool {
	resource := rel.Kinds.Resource(o.Ref)
	inOtherNamespace := func(r *record.Request) bool { return r.Resource == resource && r.Namespace != o.Namespace }
	// A denied watch only keeps kubectl from waiting, and not from deleting.
	preventsDeletion := func(denial *index.Denial) bool { return denial.Resource == resource && denial.Verb != "watch" }
	for _, hook := range rel.Hooks {
		if !hook.RanInUninstall() {
			continue
		}
		if slices.ContainsFunc(hook.Requests(), inOtherNamespace) {
			draft.Suspect(hook.Ref, catalog.WrongNamespace)
		}
		denied := slices.ContainsFunc(rel.Denials().ByWorkload[hook.Ref], preventsDeletion)
		if denied || hook.FailedItsPhase() && rel.RBAC().May(hook.ServiceAccount(), o.Ref, "delete", "deletecollection") {
			draft.SuspectPodFailure(hook.Ref)
			draft.Suspect(hook.Ref, catalog.FailedUninstall)
			draft.Advise("%s is there to remove it, and failed or was denied. It goes once that hook works.", hook.Ref)
			draft.Propose(remedy.ShowObject(hook.Manifest))
			draft.PreferAdviceOfCause()
			return true
		}
	}
	return false
}

func isLeaderElectionLock(o *index.Object) bool {
	_, annotated := o.Meta.Annotations["control-plane.alpha.kubernetes.io/leader"]
	return annotated || o.Is(kube.Lease)
}
