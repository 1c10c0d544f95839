package hooks

import (
	"slices"

	batchv1 "k8s.io/api/batch/v1"

	"github.com/lifecycle/lifecycle/internal/judge/analysis"
	"github.com/lifecycle/lifecycle/internal/judge/checks"
	"github.com/lifecycle/lifecycle/internal/judge/describe"
	"github.com/lifecycle/lifecycle/internal/judge/finding"
	"github.com/lifecycle/lifecycle/internal/judge/remedy"
	"github.com/lifecycle/lifecycle/internal/model/catalog"
	"github.com/lifecycle/lifecycle/internal/model/diagnose"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/text/prose"
)

var _ = checks.Define(checks.Definition{
	Name:    "hook-failed",
	Summary: "A hook's pod failed, could not start, or never ended.",
	Doc: `
A container of a hook's Job or Pod failed or could not start, or the pod was refused admission, cannot be scheduled, or is
kept alive by a sidecar. After a failed pre-delete hook nothing is removed, so the release cannot be uninstalled. After a
failed post-delete hook Helm's release is gone all the same, and the cleanup is never tried again; an Argo CD Application stays.

Not a fault: the exit code of a native sidecar. Success after a retry is a warning. The run is inconclusive if a registry
could not be reached, if the API server itself failed, or if the node is too small, of another sort or out of disk space.
A missing ServiceAccount, ConfigMap, Secret or PVC has a finding of its own.

To fix it, go by the evidence, which has the container's last error or the reason for the refusal. A delete hook must
succeed when its target is already gone, and when it runs twice.`,
	Run: checks.EachHook(hookFailure),
})

func hookFailure(rel *index.Release, hook *index.HookRun) *finding.Draft {
	if crashes := hook.Crashes(); len(crashes) > 0 {
		return crashDraft(rel, hook, crashes)
	}
	// An installer that runs hooks waits for each, so an unfinished hook is at fault only if its phase failed.
	cutShort := rel.Environment.Traits.RunsHooks && !hook.FailedItsPhase()
	lacksObject := lacksServiceAccount(rel, hook) || len(missingDependencies(rel, hook)) > 0
	if hook.Succeeded || cutShort || lacksObject {
		return nil
	}
	if draft := checkPodStart(rel, hook); draft != nil || hook.Object == nil {
		return draft
	}
	if sidecar, found := hook.Sidecar(); found && hook.FailedItsPhase() {
		return sidecarDraft(rel, hook, sidecar)
	}
	return checkDeadline(rel, hook)
}

// crashDraft returns the draft for a hook whose container failed.
func crashDraft(rel *index.Release, hook *index.HookRun, crashes []index.Container) *finding.Draft {
	// Later attempts often fail only because of what the first one left behind, so the first attempt with a log is quoted.
	withLog := slices.IndexFunc(crashes, func(container index.Container) bool { return len(container.Log) > 0 })
	container := crashes[max(0, withLog)]

	draft := finding.ForHook(rel, hook)
	draft.Where.Container = container.Number
	draft.Where.Line = container.FailureLine()
	draft.AddEvent(container.Finished, "container %s exited %d%s", container.Name, container.ExitCode,
		describe.Repeats(len(crashes)))
	errorText := container.Message
	if draft.Where.Line > 0 {
		errorText = container.Log[draft.Where.Line-1].Text
	}
	if errorText != "" {
		draft.AddFact("it said: %s", describe.LogLine(errorText))
	}
	adviseOnCommand(rel, draft, hook, errorText)

	var retried string
	if hook.Succeeded {
		retried = ", and it succeeded only on a retry"
		draft.Severity = finding.Warning
	}
	switch {
	case container.Reason == "OOMKilled":
		draft.Describe("out-of-memory", "Its container %s ran out of memory%s.", container.Name, retried)
		draft.Advise("Raise the container's memory limit.").Propose(remedy.ShowText(hook.Manifest, "memory:"))
	case analysis.CouldNotStart(container):
		draft.Describe("cannot-start", "Its container %s could not start%s.", container.Name, retried)
	default:
		draft.Describe("exited", "Its container %s exited %d%s.", container.Name, container.ExitCode, retried)
	}
	analysis.BlameRemovedAPI(rel, draft, hook)
	nameScriptMistake(draft, errorText)
	draft.Suspect(hook.Ref, catalog.DeniedRequest, catalog.MissingServiceAccount, catalog.WrongNamespace)
	return draft
}

// checkPodStart returns the draft for a hook whose pod was not created, not scheduled or not started, or nil.
func checkPodStart(rel *index.Release, hook *index.HookRun) *finding.Draft {
	draft := finding.ForHook(rel, hook)
	if hook.Object != nil {
		obstacle, lacksImage := hook.Object.ImageObstacle()
		if lacksImage && !obstacle.WrongImage() {
			return nil // that is a gap, and not the chart's fault
		}
		if lacksImage {
			draft.Describe("no-image", "Its image does not exist.")
			draft.Advise("Correct the image's name or tag.").Propose(remedy.ShowText(hook.Manifest, "image:"))
			analysis.AddObstacle(draft, obstacle)
			return draft
		}
	}
	for _, obstacle := range slices.Backward(hook.Obstacles()) {
		if describeObstacle(draft, hook, obstacle) {
			analysis.AddObstacle(draft, obstacle)
			return draft
		}
	}
	return nil
}

// describeObstacle gives a draft the message and the advice for something that kept a hook's pod from running. It reports
// false, and leaves the draft alone, if the hook got past that obstacle or the obstacle is of another sort.
func describeObstacle(draft *finding.Draft, hook *index.HookRun, obstacle diagnose.Obstacle) bool {
	started := len(hook.Containers()) > 0
	podRefused := obstacle.AboutCreation() && len(hook.Pods) == 0
	mountFailed := obstacle.Is(diagnose.VolumeSourceMissing, diagnose.MountFailed) && !started
	switch {
	case podRefused && obstacle.Is(diagnose.PodSecurityViolation):
		draft.Describe("pod-security", "Pod Security admission refuses its pod.")
		adviseSecurityContext(draft, hook, obstacle.Message)
	case podRefused:
		draft.Describe("refused", "The API server refuses its pod.")
		analysis.AdviseOnObstacle(draft, hook.Manifest, obstacle)
	case obstacle.Is(diagnose.Unschedulable) && !started:
		draft.Describe("unschedulable", "Its pod cannot be scheduled.")
		analysis.AdviseOnObstacle(draft, hook.Manifest, obstacle)
	case mountFailed || obstacle.Is(diagnose.ContainerNotCreated, diagnose.ContainerNotStarted):
		draft.Describe("cannot-start", "Its container could not start.")
		analysis.AdviseOnObstacle(draft, hook.Manifest, obstacle)
	default:
		return false
	}
	return true
}

// adviseSecurityContext says how a hook's pod can pass Pod Security admission.
func adviseSecurityContext(draft *finding.Draft, hook *index.HookRun, refusal string) {
	spec := hook.Spec
	// A container's own securityContext can meet all that the Pod Security level "restricted" adds to the level "baseline".
	onePlainContainer := len(spec.Containers) == 1 && len(spec.InitContainers) == 0 && spec.Containers[0].SecurityContext == nil
	needsPodChanges := prose.Mentions(refusal, `"baseline`, "hostP", "host namespaces", "volume types", "runAsUser=0")
	restrict := remedy.RestrictContainer(hook.Manifest)
	if onePlainContainer && !needsPodChanges && remedy.CanEdit(draft.Release, restrict) {
		draft.Advise("Give the hook's container a restricted security context, as the chart's workloads have.").Propose(restrict)
		return
	}
	draft.Advise("Give the hook's pod the security context that the chart's workloads have; the evidence lists each violation.")
	draft.Propose(remedy.ShowText(hook.Manifest, "securityContext"))
}

// sidecarDraft returns the draft for a hook whose pod never ends because of a sidecar.
func sidecarDraft(rel *index.Release, hook *index.HookRun, sidecar diagnose.Sidecar) *finding.Draft {
	running := sidecar.Running.Name
	draft := finding.ForHook(rel, hook)
	draft.Describe("sidecar", "Its container %s is done, but %s runs on, so the pod never ends.", sidecar.Done.Name, running)
	draft.AddEvent(sidecar.Done.Finished, "container %s exited 0", sidecar.Done.Name)
	draft.AddEvent(hook.Phase.End, "container %s was still running", running)
	draft.Advise("Make %s a native sidecar: move it to `initContainers` and give it `restartPolicy: Always`.", running)
	draft.Propose(remedy.ShowContainer(hook.Manifest, running))
	return draft
}

// checkDeadline returns the draft for a Job that ran into its own activeDeadlineSeconds, or nil.
func checkDeadline(rel *index.Release, hook *index.HookRun) *finding.Draft {
	failed := kube.JobCondition(kube.Decode[batchv1.Job](hook.Object.State), batchv1.JobFailed)
	if failed == nil || failed.Reason != batchv1.JobReasonDeadlineExceeded || hook.Phase.Stop != nil {
		return nil
	}
	draft := finding.ForHook(rel, hook).Describe("deadline", "It did not finish within its activeDeadlineSeconds.")
	draft.AddEvent(hook.Start, "created, and later failed: %s", prose.Brief(failed.Message))
	draft.Advise("Find what it waits for, or give it longer.").Propose(remedy.ShowText(hook.Manifest, "activeDeadlineSeconds"))
	return draft
}
