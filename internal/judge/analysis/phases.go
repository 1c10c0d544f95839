package analysis

import (
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/internal/judge/describe"
	"github.com/lifecycle/lifecycle/internal/judge/finding"
	"github.com/lifecycle/lifecycle/internal/model/catalog"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/text/prose"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// FailedPhases returns a draft for each failed phase with one of the given names. Each draft is about the object that made the
// phase fail, or about the release if no single object did.
func FailedPhases(rel *index.Release, names ...record.PhaseName) []*finding.Draft {
	var drafts []*finding.Draft
	for i := range rel.Phases {
		phase := &rel.Phases[i]
		isJudged := slices.Contains(names, phase.Name) && !phase.Start.Before(rel.Since)
		if !isJudged || !index.PhaseFailed(phase) || hadNothingToUninstall(rel, phase) {
			continue
		}
		if removed := removedAPIDrafts(rel, phase); len(removed) > 0 {
			for _, draft := range removed {
				drafts = append(drafts, withPhase(rel, draft, phase, false))
			}
			continue
		}
		draft, quotesStop := explainPhase(rel, phase)
		drafts = append(drafts, withPhase(rel, draft, phase, quotesStop))
	}
	return drafts
}

// withPhase adds to a draft which phase failed, and how that ended.
func withPhase(rel *index.Release, draft *finding.Draft, phase *record.Phase, quotesStop bool) *finding.Draft {
	draft.Phase = phase
	if phase.Stop != nil && (quotesStop || draft.HasEvidence()) {
		draft.AddEvent(phase.End, "the wait was ended early, since it could not succeed")
	} else {
		draft.AddEvent(phase.End, "the %s ended: %s", phase.Name, prose.Brief(describe.PhaseError(phase)))
	}
	if phase.Name == record.PhaseUninstall && rel.UninstallBlocked() {
		draft.AddSentence("Nothing was removed.")
	}
	return draft
}

// hadNothingToUninstall reports whether a phase is an uninstall that failed only because the install had stored no release.
func hadNothingToUninstall(rel *index.Release, phase *record.Phase) bool {
	install := rel.Phase(record.PhaseInstall)
	return phase.Name == record.PhaseUninstall && install != nil && install.Error != "" &&
		prose.Mentions(phase.Error, "release: not found", "Release not loaded")
}

// explainPhase returns a draft that says why a phase failed. quotesStop is true if the draft's message already says why the
// test stopped waiting early.
func explainPhase(rel *index.Release, phase *record.Phase) (draft *finding.Draft, quotesStop bool) {
	if phase.Unreadable.Kind != "" {
		return unreadableObjectDraft(rel, phase), false
	}
	if phase.Unserved.Kind != "" {
		return unservedKindDraft(rel, phase), false
	}
	if hook := hookThatFailed(rel, phase); hook != nil {
		return hookFailureDraft(rel, phase, hook)
	}
	if draft := notOwnedDraft(rel, phase); draft != nil {
		return draft, false
	}
	if request := refusalInError(rel, phase); request != nil {
		return refusedObjectDraft(rel, phase, request), false
	}
	timedOut := phase.Stop != nil || prose.Mentions(phase.Error, "deadline", "timed out", "not ready") || givesNoReason(phase)
	if timedOut && phase.Name != record.PhaseUninstall {
		if draft := notReadyDraft(rel, phase); draft != nil {
			return draft, false
		}
	}
	return installerError(rel, phase), true
}

// errorWithoutReason matches an error that ends where its reason should be. Helm 3 may say only "failed to delete release".
var errorWithoutReason = regexp.MustCompile(`[:*]\s*$|^it gave no reason$|^failed to delete release`)

func givesNoReason(phase *record.Phase) bool { return errorWithoutReason.MatchString(phase.Error) }

// installerError returns the draft for a failure that cannot be put down to one object.
func installerError(rel *index.Release, phase *record.Phase) *finding.Draft {
	draft := finding.New(rel, rel.Ref())
	draft.Describe("error", "The %s failed: %s.", phase.Name, prose.Clause(describe.PhaseError(phase)))
	if !adviseOnKnownError(draft, nil, describe.PhaseError(phase)) {
		draft.Advise("The error points at no object of the chart. Run again with --verbose to see what %s did last, "+
			"and with --keep to look at the cluster.", describe.Installer(rel))
	}
	if phase.Name == record.PhaseUninstall {
		for _, stuck := range rel.Survivors()[index.StuckOnFinalizer] {
			draft.Suspect(stuck.Ref, catalog.SurvivingObject)
		}
		draft.PreferAdviceOfCause()
	}
	if request := firstRefusal(rel, phase); request != nil {
		addRefusal(rel, draft, phase, request)
	} else if givesNoReason(phase) {
		addWarningEvents(rel, draft, phase)
	}
	return draft
}

// firstRefusal returns the first request of the installer in a phase that the API server refused, or nil.
// A 404 and a 409 do not count, since the installer expects those.
func firstRefusal(rel *index.Release, phase *record.Phase) *record.Request {
	for i := range rel.Requests {
		request := &rel.Requests[i]
		byInstaller := request.By.User == record.UserInstaller && rel.IsActor(request.By)
		refused := request.Code >= http.StatusBadRequest && request.Code != http.StatusNotFound && request.Code != http.StatusConflict
		if byInstaller && refused && rel.PhaseAt(request.At) == phase {
			return request
		}
	}
	return nil
}

// addRefusal adds a refused request that the installer's error does not mention.
func addRefusal(rel *index.Release, draft *finding.Draft, phase *record.Phase, request *record.Request) {
	draft.AddEvent(request.At, "%d %s: %s", request.Code, describe.Request(request), prose.Brief(request.Message))
	switch {
	case request.Verb == "delete" && strings.Contains(request.Message, "failed calling webhook"):
		draft.AddSentence("A webhook that fails closed could not be called, and so refused the deletion of %s.",
			rel.Kinds.Target(request))
		draft.Advise("Exempt the release's own objects with an `objectSelector` on the webhook, " +
			"or delete its configuration in a pre-delete hook.")
	case givesNoReason(phase):
		draft.AddSentence("The API server refused to %s: %s.", describe.Request(request), prose.Clause(request.Message))
	default:
		return
	}
	draft.Code = "refused"
	draft.RequestRefused = true
}

// addWarningEvents adds the first few warning Events of a phase as evidence.
func addWarningEvents(rel *index.Release, draft *finding.Draft, phase *record.Phase) {
	remaining := 3
	for _, event := range rel.Events {
		if remaining > 0 && event.Warning && rel.PhaseAt(event.At) == phase {
			draft.AddEvent(event.At, "%s: %s: %s", event.Object, event.Reason, prose.Brief(event.Message))
			remaining--
		}
	}
}
