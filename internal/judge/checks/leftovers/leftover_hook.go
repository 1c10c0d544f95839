package leftovers

import (
	"slices"

	batchv1 "k8s.io/api/batch/v1"

	"github.com/lifecycle/lifecycle/internal/judge/analysis"
	"github.com/lifecycle/lifecycle/internal/judge/checks"
	"github.com/lifecycle/lifecycle/internal/judge/describe"
	"github.com/lifecycle/lifecycle/internal/judge/finding"
	"github.com/lifecycle/lifecycle/internal/judge/remedy"
	"github.com/lifecycle/lifecycle/internal/model/catalog"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/text/prose"
	"github.com/lifecycle/lifecycle/pkg/record"
)

var _ = checks.Define(checks.Definition{
	Name:    "leftover-hook",
	Summary: "A hook object outlived the release.",
	Doc: `
Helm does not track hook objects, so the uninstall leaves them. The default policy, "before-hook-creation", deletes one
only when the hook next runs.

Not a fault: a Job whose TTL is running, a CRD, a test hook, and an object with the keep policy; these are notes. The keep
policy does not protect a hook's data from the next install, as the reinstall probe shows. What stays only because a hook
failed is a warning.

The fix depends on the object. A Job, and whatever only serves it, takes the "hook-succeeded" delete policy. For something
that must last as long as the release, such as a PodDisruptionBudget, a custom resource or a Job whose log NOTES.txt
points to, that is wrong, since it deletes the object at once: delete it in a delete hook. To make it an ordinary object takes
two versions of the chart, since Helm refuses to upgrade over an object that the release does not own.`,
	Run: func(rel *index.Release) []*finding.Draft {
		return append(eachSurvivor(index.UntrackedHook, explainLeftoverHook)(rel), leftoverTests(rel)...)
	},
})

func explainLeftoverHook(rel *index.Release, survivor *index.Survivor, draft *finding.Draft) {
	o := survivor.Object
	installer := describe.Installer(rel)
	draft.Cleanup = finding.DeleteHookObject
	draft.Suspect(draft.Object, catalog.IgnoredHook)
	draft.AddFact("its delete policy is %s", prose.List(kube.DeletePolicies(o.Manifest.Hook), "and"))
	draft.Describe("no-policy", "%s does not track hook objects, and no delete policy removes this one.", installer)
	if o.Manifest.LogIsInNotes {
		draft.AddFact("NOTES.txt tells users to read its log, which is deleted with it")
	}

	ttl := runningTTL(o)
	phase := rel.PhaseAt(o.Created.At)
	wouldHaveBeenDeleted := slices.Contains(o.Manifest.Hook.DeletePolicies, kube.HookSucceeded)
	switch {
	case o.Kept() || o.Is(kube.CRD):
		draft.Describe("by-design", "It stays by design: it is a CRD or has the keep policy.").AdviseNothing()
		if losesDataAtNextInstall(rel, o) {
			analysis.AdviseKeepingHookData(draft, o.Manifest)
		}
	case ttl != nil:
		draft.Describe("ttl", "It stays until its TTL of %d s has run out.", *ttl)
		draft.Severity = finding.Note
		draft.Advise("Nothing. With the hook-succeeded delete policy it would go at once.")
	case index.PhaseFailed(phase) && (wouldHaveBeenDeleted || rel.UninstallBlocked()):
		draft.Describe("after-failure", "It stays because the %s failed before %s could delete it.", phase.Name, installer)
		draft.Severity = finding.Warning
		suspectFailedPhase(rel, draft, phase)
		draft.Advise("Nothing of its own: hook-succeeded removes it once the %s succeeds.", phase.Name)
	case mayBeDeletedOnSuccess(rel, o.Manifest):
		draft.Advise("Add hook-succeeded to its delete policy.").Propose(remedy.AddDeletePolicy(o.Manifest, kube.HookSucceeded))
		if rel.HoldsData(o) {
			draft.WarnOfDataLoss(allowItToStay)
		}
	case analysis.OnlyServesHooks(rel, o.Manifest):
		adviseDeleteHook(rel, draft, o)
	case blameDeleteHook(rel, draft, o):
	case mustBeHook(rel, o.Manifest):
		draft.Describe("lasting", "It is still there after the uninstall. %s does not track hook objects. This one must last "+
			"as long as the release, and cannot be an ordinary object. So only a delete hook can remove it.", installer)
		adviseDeleteHook(rel, draft, o)
	default:
		draft.Describe("lasting", "It is still there after the uninstall. %s does not track hook objects, and this one must "+
			"last as long as the release. So no delete policy can remove it.", installer)
		adviseDeleteHook(rel, draft, o)
	}
}

// runningTTL returns the ttlSecondsAfterFinished of a Job that has finished, or nil.
func runningTTL(o *index.Object) *int32 {
	if !o.Is(kube.Job) {
		return nil
	}
	job := kube.Decode[batchv1.Job](o.State)
	if !o.Succeeded() && kube.JobCondition(job, batchv1.JobFailed) == nil {
		return nil
	}
	return job.Spec.TTLSecondsAfterFinished
}

// losesDataAtNextInstall reports whether the next install would delete a hook object that holds data, to create it anew.
// Helm never deletes a CRD in that way, and a template that calls lookup may well leave the object alone.
func losesDataAtNextInstall(rel *index.Release, o *index.Object) bool {
	hook := o.Manifest.Hook
	isReplaced := hook.On("pre-install", "post-install") && slices.Contains(kube.DeletePolicies(hook), kube.BeforeHookCreation)
	return isReplaced && analysis.MayHoldData(o.Ref) && !o.Is(kube.CRD) && !remedy.TemplateUsesLookup(rel, o.Manifest)
}

// suspectFailedPhase suspects the finding for a failed phase, which is about one of its hooks or about the release.
func suspectFailedPhase(rel *index.Release, draft *finding.Draft, phase *record.Phase) {
	for _, hook := range rel.Hooks {
		if hook.Phase == phase && !hook.Succeeded {
			draft.Suspect(hook.Ref, catalog.FailedPhase)
		}
	}
	draft.Suspect(rel.Ref(), catalog.FailedPhase)
}

// adviseDeleteHook advises a new delete hook for a hook object that must last until the uninstall.
func adviseDeleteHook(rel *index.Release, draft *finding.Draft, o *index.Object) {
	draft.Advise("%s.", analysis.DeleteAtEventAdvice(rel, o, remedy.CleanupEvent(o)))
	draft.Propose(remedy.ShowObject(o.Manifest), cleanupHook(rel, o))
	if rel.HoldsData(o) {
		draft.WarnOfDataLoss(`To keep it instead, add an "allow" entry, and render it only if lookup does not find it: ` +
			"otherwise the next install deletes it.")
	}
	draft.AddAdvice("Do not use the delete policy hook-succeeded, which deletes it right after the install.")
	isPostDeleteHook := func(m *record.Manifest) bool { return m.Hook.On("post-delete") }
	isLasting := o.Manifest.Hook.On("pre-install", "post-install")
	if isLasting && isPostDeleteHook(o.Manifest) && !slices.ContainsFunc(rel.UsedBy()[o.Ref], isPostDeleteHook) {
		draft.AddAdvice("Take post-delete out of its own helm.sh/hook: that does not delete it, but creates it anew.")
	}
}

// mustBeHook reports whether an ordinary object would come too early for its CRD, or would not exist for a hook that uses it.
func mustBeHook(rel *index.Release, m *record.Manifest) bool {
	crd := rel.Objects.Latest(rel.Kinds.CRDOf(m.Ref))
	crdComesWithRelease := crd != nil && rel.Owns(crd) && (crd.Manifest == nil || !crd.Manifest.FromCRDs)
	runsWithoutOrdinaryObjects := func(user *record.Manifest) bool { return user.Hook.On("pre-install", "post-delete") }
	return crdComesWithRelease || slices.ContainsFunc(rel.UsedBy()[rel.Manifests.InstalledRef(m)], runsWithoutOrdinaryObjects)
}
