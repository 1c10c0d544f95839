package analysis

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/internal/judge/finding"
	"github.com/lifecycle/lifecycle/internal/judge/remedy"
	"github.com/lifecycle/lifecycle/internal/model/catalog"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/text/prose"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// hookThatFailed returns the hook that a phase failed on, or nil.
func hookThatFailed(rel *index.Release, phase *record.Phase) *index.HookRun {
	traits := rel.Environment.Traits
	hooks := slices.DeleteFunc(slices.Clone(rel.Hooks), func(hook *index.HookRun) bool { return hook.Phase != phase })
	stoppedOn := func(hook *index.HookRun) bool { return phase.Stop != nil && phase.Stop.Object.Name == hook.Ref.Name }
	// If the installer runs hooks concurrently, all are unfinished when one fails. So a hook is blamed only if the test
	// stopped waiting because of it, or if it crashed.
	for _, hook := range hooks {
		crashed := phase.Stop == nil && len(hook.Crashes()) > 0
		if traits.StartsHooksTogether && !hook.Succeeded && (stoppedOn(hook) || crashed) {
			return hook
		}
	}
	for _, hook := range slices.Backward(hooks) {
		installerWaited := traits.RunsHooks || stoppedOn(hook)
		if installerWaited && (!hook.Succeeded || succeededTooLate(hook, hooks)) {
			return hook
		}
	}
	return nil
}

// succeededTooLate reports whether a hook was the last of its phase's hooks to be still running when Helm's time was up.
func succeededTooLate(hook *index.HookRun, hooksOfPhase []*index.HookRun) bool {
	phase := hook.Phase
	timedOut := strings.Contains(phase.Error, "timed out waiting for the condition")
	if !timedOut || hook.Object == nil || hook.Object.EndedBy(phase.End) {
		return false
	}
	finishedInTime := func(container index.Container) bool {
		return !container.Finished.IsZero() && container.Finished.Before(phase.End)
	}
	for _, other := range slices.Backward(hooksOfPhase) {
		if !slices.ContainsFunc(other.Containers(), finishedInTime) {
			return other == hook
		}
	}
	return false
}

// hookFailureDraft returns the draft for a phase that failed because of a hook. quotesStop is true if the draft's message already
// says why the test stopped waiting early.
func hookFailureDraft(rel *index.Release, phase *record.Phase, hook *index.HookRun) (draft *finding.Draft, quotesStop bool) {
	crashes := hook.Crashes()
	obstacles := hook.Obstacles()
	_, hasSidecar := hook.Sidecar()
	cause := "was still running when the time was up"
	switch {
	case len(crashes) > 0:
		cause = fmt.Sprintf("exited %d", crashes[0].ExitCode)
	case hasSidecar && len(obstacles) == 0:
		// The message is the same whether or not the harness stopped waiting early.
	case phase.Stop != nil:
		cause = "could not go on: " + prose.Clause(phase.Stop.Cause)
		quotesStop = true
	case len(obstacles) > 0:
		cause = "could not run: " + prose.Clause(obstacles[len(obstacles)-1].Message)
	}
	draft = finding.ForHook(rel, hook).Describe("hook", "The %s failed because this hook %s.", phase.Name, cause)
	draft.Suspect(hook.Ref, catalog.FailedHook)
	draft.SuspectPodFailure(hook.Ref)
	switch {
	case len(crashes) > 0:
		AdviseOnCrash(draft, hook.Manifest, crashes[0])
	case len(obstacles) > 0:
		AdviseOnObstacle(draft, hook.Manifest, obstacles[len(obstacles)-1])
	case phase.Stop != nil:
		draft.Advise("Change the hook so that this no longer holds: %s.", prose.Clause(phase.Stop.Cause))
	default:
		explainEndlessWait(rel, draft, hook)
		return draft, quotesStop
	}
	draft.PreferAdviceOfCause()
	return draft, quotesStop
}

// explainEndlessWait adds what a hook was waiting for when the time was up, if that is known.
func explainEndlessWait(rel *index.Release, draft *finding.Draft, hook *index.HookRun) {
	for _, container := range hook.Containers() {
		if number := container.FailureLine(); number > 0 {
			line := container.Log[number-1]
			draft.AddEvent(container.TimeOf(line), "container %s said: %s", container.Name, prose.Brief(line.Text))
		}
	}
	// This is the usual deadlock: a PVC stays terminating while a pod mounts it, and Helm deletes the pods only after this
	// hook.
	if pvc := PVCAwaitedBy(rel, hook); pvc != nil && hook.Event == "pre-delete" {
		draft.AddEvent(pvc.Deleted.At, "it deleted %s, which cannot go while the release's pods mount it", pvc.Ref)
		draft.Advise("Make it a post-delete hook, or pass `--wait=false` to kubectl delete.")
		draft.Propose(remedy.ShowAnnotation(hook.Manifest, kube.HookAnnotation))
		return
	}
	for _, o := range rel.Objects.All {
		if HookThatDeletedTooLate(rel, o) == hook {
			draft.AddEvent(o.Deleted.At, "it deleted %s, whose finalizer nothing is left to release", o.Ref)
			AdviseMoveToPreDelete(rel, draft, hook, o)
			return
		}
	}
	draft.Advise(adviceForSlowObject)
}

const adviceForSlowObject = "Find what it waits for. If it is only slow, raise --timeout."
