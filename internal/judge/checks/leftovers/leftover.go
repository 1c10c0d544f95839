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
	"github.com/lifecycle/lifecycle/pkg/record"
)

var _ = checks.Define(checks.Definition{
	Name:    "leftover",
	Summary: "Something that came from the release is still there after the uninstall.",
	Doc: `
Helm deletes only what it rendered. What the release's hooks and operators create at run time stays, unless it has an owner
that is deleted. The finding says what created the object, from the audit log and owner references rather than from labels.

Not a fault: Events, the root CA ConfigMap, the default ServiceAccount and the control plane's own objects. A
leader-election lock is a warning, and so is a CRD, which is often left on purpose. What "cascade: orphan" leaves is a note,
and so are the files that a pod may write to a hostPath, unless a delete hook or the pod itself removes them.

To fix it, give the object an owner reference to something in the release, render it in the chart, or delete it in a
post-delete hook.`,
	Run: func(rel *index.Release) []*finding.Draft {
		return slices.Concat(eachSurvivor(index.NeverDeleted, explainLeftover)(rel), filesOnNodes(rel))
	},
})

func explainLeftover(rel *index.Release, survivor *index.Survivor, draft *finding.Draft) {
	o := survivor.Object
	switch {
	case o.Link == record.LinkOwner && rel.Cascade == "orphan":
		draft.Describe("orphaned", "It stays because the scenario uninstalls with cascade: orphan.").AdviseNothing()
		return
	case isLeaderElectionLock(o):
		draft.Describe("lock", "It is a leader-election lock that nothing removes.")
		draft.Severity = finding.Warning
	case o.Is(kube.CRD) && o.Manifest == nil:
		draft.Describe("crd", "It is a CRD that was made at run time, and nothing removes it.")
		draft.Severity = finding.Warning
	case o.Manifest != nil:
		draft.Describe("rendered", "It is part of the release, but the uninstall did not delete it.")
		draft.Suspect(rel.Ref(), catalog.FailedUninstall)
		if index.PhaseFailed(rel.Phase(record.PhaseUninstall)) {
			draft.Advise("It goes once the uninstall succeeds; the finding on that failure says how.").PreferAdviceOfCause()
			return
		}
	case o.Party != record.PartyUser && o.Link == record.LinkCreator && o.ParentObject != nil:
		draft.Describe("run-time", "%s made it at run time, so %s does not know of it.",
			o.ParentObject.AuthoredRef(), describe.Installer(rel))
	default:
		describeNotRendered(rel, draft, o)
	}
	if owners := o.Meta.OwnerReferences; len(owners) > 0 {
		draft.AddFact("it is owned by %s/%s", owners[0].Kind, owners[0].Name)
	}
	adviseOnLeftover(rel, draft, o)
}

func adviseOnLeftover(rel *index.Release, draft *finding.Draft, o *index.Object) {
	if blameDeleteHook(rel, draft, o) || blameSelector(rel, draft, o) {
		return
	}
	deletedByPod := func(earlier *index.Object) bool { return earlier.Deleted.By.Pod != "" }
	if slices.ContainsFunc(rel.Objects.AllNamed(o.Ref), deletedByPod) {
		draft.AddLifetime(o.Ref)
		draft.Advise("It was deleted and created again. Delete it in a `post-delete` hook, once its creator has stopped.")
		return
	}
	draft.Advise("%s, or give it an owner in the release.", analysis.DeleteInHookAdvice(rel, o)).Propose(cleanupHook(rel, o))
	if rel.HoldsData(o) {
		draft.WarnOfDataLoss(allowItToStay)
	}
}
