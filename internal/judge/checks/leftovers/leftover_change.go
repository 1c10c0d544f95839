package leftovers

import (
	"slices"

	"github.com/lifecycle/lifecycle/internal/judge/analysis"
	"github.com/lifecycle/lifecycle/internal/judge/checks"
	"github.com/lifecycle/lifecycle/internal/judge/describe"
	"github.com/lifecycle/lifecycle/internal/judge/finding"
	"github.com/lifecycle/lifecycle/internal/judge/remedy"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/sys/ordered"
	"github.com/lifecycle/lifecycle/internal/text/prose"
	"github.com/lifecycle/lifecycle/pkg/record"
)

var _ = checks.Define(checks.Definition{
	Name:    "leftover-change",
	Summary: "The release changed an object that was there before it, and did not undo that.",
	Doc: `
The whole cluster is compared with what it was before the install. A hook or an operator has left a taint, a label, an
annotation, a finalizer or any other field different: on a Node, on the default ServiceAccount, on the default
StorageClass, in a shared ConfigMap. The finding names the field, both values and who wrote it.

Not a fault: what controllers change by themselves, a status, and the annotation of "kubectl rollout restart". A label or
an annotation on the release's own namespace is a warning.

To fix it, undo the change in a delete hook, or make it on an object of the release's own.`,
	Run: unrestoredObjects,
})

func unrestoredObjects(rel *index.Release) []*finding.Draft {
	var drafts []*finding.Draft
	for _, o := range rel.Objects.All {
		if len(o.Unrestored) == 0 || rel.Owns(o) || o.Is(kube.Lease) || o.Terminating() || rel.UninstallBlocked() {
			continue
		}
		changes := slices.DeleteFunc(slices.Clone(o.Unrestored), func(change record.Difference) bool {
			return !rel.IsActor(change.By) || slices.ContainsFunc(rel.SamplesAt(change.Act), (*index.Object).Survived)
		})
		if len(changes) > 0 && !isHarmedByUninstall(rel, o) {
			drafts = append(drafts, unrestoredDraft(rel, o, changes))
		}
	}
	return drafts
}

// isHarmedByUninstall reports whether the uninstall itself changed an object that is not the release's. Another check reports
// that.
func isHarmedByUninstall(rel *index.Release, o *index.Object) bool {
	_, fields := analysis.ChangedByUninstall(rel, o, rel.Phase(record.PhaseUninstall))
	return len(fields) > 0 && analysis.WhyNotTheReleases(rel, o) != ""
}

func unrestoredDraft(rel *index.Release, o *index.Object, changes []record.Difference) *finding.Draft {
	draft := finding.New(rel, o.Ref)
	draft.Where.UID = o.UID
	draft.Survivor = o
	draft.Cleanup = finding.RevertChange
	var writers, fields []string
	for _, change := range changes {
		writer := describe.Actor(rel, change.By)
		writers = ordered.Add(writers, writer)
		fields = ordered.Add(fields, change.Field)
		draft.AddEvent(change.At, "%s %s", writer, describe.Difference(o, change))
	}
	what := "changed its " + prose.ShortList(fields)
	if len(changes) == 1 {
		what = describe.Difference(o, changes[0])
	}
	draft.Describe("unrestored", "%s %s, and the uninstall did not undo that.", prose.List(writers, "and"), what)

	finalizers := addedFinalizers(o, changes)
	if len(finalizers) > 0 {
		draft.AddSentence("The %s can no longer be deleted, since nothing is left to release that finalizer.", o.Kind)
	}

	isBeyondLabels := func(field string) bool { return !prose.Mentions(field, "metadata.labels", "metadata.annotations") }
	if o.Ref == kube.RefTo(kube.Namespace, "", rel.Namespace) && !slices.ContainsFunc(fields, isBeyondLabels) {
		draft.Severity = finding.Warning
	}
	if hook := hookThatShouldRestore(rel, o); hook != nil {
		draft.SuspectPodFailure(hook.Ref)
		draft.Advise("%s is there to undo it, and failed or was denied.", hook.Ref).Propose(remedy.ShowObject(hook.Manifest))
		draft.PreferAdviceOfCause()
	} else if len(finalizers) > 0 {
		draft.Advise("In a `post-delete` hook, take the finalizer %s off every %s that has it.", prose.List(finalizers, "and"), o.Kind)
		draft.Propose(remedy.ShowObject(analysis.ManifestOfActor(rel, changes[0].By)))
	} else {
		draft.Advise("Undo it in a `post-delete` hook, or make the change on an object of the release's own.")
		draft.Propose(remedy.ShowObject(analysis.ManifestOfActor(rel, changes[0].By)))
	}
	return draft
}

// addedFinalizers returns the finalizers that some changes left on an object, other than those of the control plane.
func addedFinalizers(o *index.Object, changes []record.Difference) []string {
	return slices.DeleteFunc(o.BlockingFinalizers(), func(name string) bool {
		return !slices.ContainsFunc(changes, func(change record.Difference) bool {
			return change.Field == "metadata.finalizers" && prose.Mentions(change.New, name) && !prose.Mentions(change.Old, name)
		})
	})
}

// hookThatShouldRestore returns a delete hook that was denied access to an object, or that may update it and failed, or nil.
func hookThatShouldRestore(rel *index.Release, o *index.Object) *index.HookRun {
	isAboutResource := func(denial *index.Denial) bool { return denial.Resource == rel.Kinds.Resource(o.Ref) }
	for _, hook := range rel.Hooks {
		denied := slices.ContainsFunc(rel.Denials().ByWorkload[hook.Ref], isAboutResource)
		failed := hook.FailedItsPhase() && rel.RBAC().May(hook.ServiceAccount(), o.Ref, "patch", "update")
		if hook.RanInUninstall() && (denied || failed) {
			return hook
		}
	}
	return nil
}
