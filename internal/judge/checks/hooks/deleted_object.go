package hooks

import (
	"net/http"
	"slices"

	"github.com/lifecycle/lifecycle/internal/judge/describe"
	"github.com/lifecycle/lifecycle/internal/judge/finding"
	"github.com/lifecycle/lifecycle/internal/judge/remedy"
	"github.com/lifecycle/lifecycle/internal/model/catalog"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// checkDeletionWhileRunning returns a draft for the first of the needed objects that was deleted while a hook's pod was still
// running, or nil.
func checkDeletionWhileRunning(rel *index.Release, hook *index.HookRun, needed []record.Ref) *finding.Draft {
	phase := hook.Phase
	// When the test stops waiting early, Helm deletes the hook's objects sooner than it would have in production.
	stoppedEarly := phase.Stop != nil && !phase.Staged
	// A probe that delays a hook proves nothing if the hook's activeDeadlineSeconds would have ended it before Helm's timeout.
	wouldHaveEnded := phase.Staged && kube.HasDeadlineBeforeHelmTimeout(hook.Manifest)
	if stoppedEarly || wouldHaveEnded {
		return nil
	}
	for _, ref := range needed {
		for _, o := range rel.Objects.AllNamed(ref) {
			if pod := podHarmedByDeletion(hook, o); pod != nil {
				return deletedObjectDraft(rel, hook, o, pod)
			}
		}
	}
	return nil
}

// podHarmedByDeletion returns a pod of a hook that still had work to do when an object was deleted, or nil.
func podHarmedByDeletion(hook *index.HookRun, deleted *index.Object) *index.Object {
	at := deleted.End()
	if at.Before(hook.Start) || at.After(hook.Phase.End) {
		return nil
	}
	unauthorizedAfterwards := func(r *record.Request) bool { return r.At.After(at) && r.Code == http.StatusUnauthorized }
	for _, pod := range hook.Pods {
		var harmless bool
		if deleted.Deleted.By.User == record.UserInstaller {
			// In a phase that succeeded, Helm cleans up only after it has seen the hook succeed.
			harmless = hook.Phase.Error == "" && !hook.Phase.Staged
		} else {
			harmless = hook.Succeeded && !slices.ContainsFunc(pod.Requests, unauthorizedAfterwards)
		}
		if !harmless && pod.AliveAt(at) {
			return pod
		}
	}
	return nil
}

// advisedDeadline is an activeDeadlineSeconds that ends a hook well before Helm's default timeout.
const advisedDeadline = 240

// deletedObjectDraft returns the draft for an object that was deleted while a hook's pod, which needed it, was still running.
func deletedObjectDraft(rel *index.Release, hook *index.HookRun, deleted, pod *index.Object) *finding.Draft {
	installer := describe.Installer(rel)
	draft := finding.ForHook(rel, hook)
	draft.Where.UID = deleted.UID
	draft.AddOtherDeletion(deleted)
	draft.AddLifetime(deleted.Ref)
	draft.AddFact("%s, and had not finished by %s", describe.Lifetime(rel, pod.Ref), describe.Offset(rel.Start, deleted.End()))
	if deleted.Deleted.By.User != record.UserInstaller {
		draft.Describe(codeDeleted, "%s deleted %s while the hook's pod was still alive.",
			describe.Actor(rel, deleted.Deleted.By), deleted.Ref)
		draft.Detail = rel.PortableRef(deleted.Ref).String()
		return draft.Advise("Leave %s to %s, with the hook-succeeded delete policy, or delete it as the very last step.",
			deleted.Ref, installer)
	}

	draft.Describe("removed-on-timeout", "When it outlasts %s's timeout, %s deletes %s and leaves the hook running without it.",
		installer, installer, deleted.Ref)
	draft.FollowsFailure = true
	draft.Suspect(hook.Ref, catalog.FailedPhase)
	if !hook.Phase.Staged {
		draft.Advise("Have %s remove the hook along with what it needs. "+
			"If it must finish even then, make it a pre-delete hook on ordinary objects.", installer)
		draft.Propose(remedy.AddDeletePolicy(hook.Manifest, kube.HookFailed))
		return draft
	}
	// The slow-hook probe shows this for nearly every hook, and it does harm only on a slow cluster.
	draft.Severity = finding.Warning
	draft.Advise("Give it a deadline, `activeDeadlineSeconds`, below %s's timeout of %.0f s. "+
		"It then fails visibly, and does not run on without its permissions.", installer, kube.HelmTimeout.Seconds())
	draft.Propose(remedy.SetDeadline(hook.Manifest, advisedDeadline))
	return draft
}
