package hooks

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/lifecycle/lifecycle/internal/judge/analysis"
	"github.com/lifecycle/lifecycle/internal/judge/checks"
	"github.com/lifecycle/lifecycle/internal/judge/describe"
	"github.com/lifecycle/lifecycle/internal/judge/finding"
	"github.com/lifecycle/lifecycle/internal/judge/remedy"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/pkg/record"
)

var _ = checks.Define(checks.Definition{
	Name:    "hook-not-awaited",
	Summary: "The installer does not wait for a delete hook.",
	Doc: `
Helm waits only for a Job or a Pod. Any other workload counts as done the moment it is created. With "hook-succeeded" Helm
deletes it at once, before its pods have done their work. Without that policy it is still working when the uninstall ends,
with a ServiceAccount and roles that may be gone. Argo CD waits until such a workload is healthy, but not for its work.

Argo CD starts all delete hooks of an event at once. Under it, a Job whose weight puts it after another is a warning.

Not a fault: a later Job of the same event that looks at the workload or at pods, and so waits for it. Under Argo CD, a
workload with an init container or a readiness probe, which can keep it unhealthy until its work is done.

To fix it, make it a Job. For work on every node, keep the DaemonSet and add a Job with a higher weight that waits for it.`,
	Run: func(rel *index.Release) []*finding.Draft {
		return slices.Concat(workloadsNotAwaited(rel), checks.EachHook(checkIgnoredWeight)(rel))
	},
})

// workloadsNotAwaited finds the delete hooks that are long-running workloads, and whose work nothing waits for.
func workloadsNotAwaited(rel *index.Release) []*finding.Draft {
	uninstall := rel.Phase(record.PhaseUninstall)
	if uninstall == nil {
		return nil
	}
	var drafts []*finding.Draft
	for _, o := range rel.Objects.All {
		isDeleteHook := o.IsHook() && !o.Created.At.Before(uninstall.Start)
		runsForever := kube.IsWorkload(o.Ref) && !kube.IsJobOrPod(o.Ref) && !o.Is(kube.CronJob)
		if isDeleteHook && runsForever && !awaitedByLaterHook(rel, o) && !awaitedThroughHealth(rel, o) {
			drafts = append(drafts, notAwaitedDraft(rel, o, uninstall))
		}
	}
	return drafts
}

func notAwaitedDraft(rel *index.Release, workload *index.Object, uninstall *record.Phase) *finding.Draft {
	draft := finding.New(rel, workload.AuthoredRef())
	draft.Where.UID = workload.UID
	draft.AddEvent(workload.Created.At, "created")

	waitsFor := "for Jobs and Pods"
	draft.Advise("Make it a Job, or add a Job with a higher weight that waits for it with `kubectl rollout status`.")
	if rel.Environment.Traits.WaitsForHealth {
		waitsFor = "until its pods are ready"
		draft.Advise("Make it a Job, or do its work in `initContainers`, so that its pods are ready only when that is done.")
	}
	draft.Propose(remedy.ShowField(workload.Manifest, "kind"))

	installer := describe.Installer(rel)
	if workload.EndedBy(uninstall.End) {
		draft.Describe("removed-at-once", "%s waits only %s, so it deletes this hook without waiting for its work.", installer,
			waitsFor)
		draft.AddOwnDeletion(workload)
	} else {
		draft.Describe("still-working", "%s waits only %s, so the uninstall ends while this hook is still working.", installer,
			waitsFor)
	}
	draft.AddEvent(uninstall.End, "the uninstall ended")
	return draft
}

// awaitedByLaterHook reports whether a hook that started while a workload existed made a request about that resource or about
// pods. The requests of a simulated hook are not known, so it is assumed to have made one.
func awaitedByLaterHook(rel *index.Release, workload *index.Object) bool {
	looksAtWorkload := func(r *record.Request) bool {
		return r.Resource == "pods" || r.Resource == rel.Kinds.Resource(workload.Ref)
	}
	return slices.ContainsFunc(rel.Hooks, func(hook *index.HookRun) bool {
		overlaps := hook.Start.After(workload.Created.At) && !workload.EndedBy(hook.Start)
		return overlaps && (analysis.WasSimulated(hook) || slices.ContainsFunc(hook.Requests(), looksAtWorkload))
	})
}

// awaitedThroughHealth reports whether the installer waits until a workload is healthy, and the workload has an init container
// or a readiness or startup probe that can keep it unhealthy until its work is done.
func awaitedThroughHealth(rel *index.Release, workload *index.Object) bool {
	spec := workload.PodSpec()
	hasProbe := func(container corev1.Container) bool {
		return container.ReadinessProbe != nil || container.StartupProbe != nil
	}
	return rel.Environment.Traits.WaitsForHealth && (len(spec.InitContainers) > 0 || slices.ContainsFunc(spec.Containers, hasProbe))
}

// checkIgnoredWeight returns a draft if a delete hook's weight puts it after another hook and the installer starts both at
// once, or else nil.
func checkIgnoredWeight(rel *index.Release, hook *index.HookRun) *finding.Draft {
	earlier := analysis.HookNotWaitedFor(rel, hook)
	if earlier == nil {
		return nil
	}
	draft := finding.ForHook(rel, hook)
	draft.Severity = finding.Warning
	draft.Describe("weights-ignored", "Its weight puts it after %s, but %s starts all %s hooks at once.",
		earlier.Ref, describe.Installer(rel), hook.Event)
	draft.InstallerDifference = "Helm runs hooks one after the other, by weight"
	draft.AddEvent(hook.Start, "it was created, with weight %d", hook.Manifest.Hook.Weight)
	draft.AddEvent(earlier.Start, "%s was created, with weight %d", earlier.Ref, earlier.Manifest.Hook.Weight)
	draft.Advise("Join the two into one Job, with the first step among its `initContainers`. " +
		"If their order does not matter, give them one weight.")
	draft.Propose(remedy.ShowAnnotation(hook.Manifest, kube.WeightAnnotation))
	return draft
}
