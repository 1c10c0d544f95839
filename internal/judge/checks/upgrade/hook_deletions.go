package upgrade

import (
	"slices"

	"github.com/lifecycle/lifecycle/internal/judge/analysis"
	"github.com/lifecycle/lifecycle/internal/judge/describe"
	"github.com/lifecycle/lifecycle/internal/judge/finding"
	"github.com/lifecycle/lifecycle/internal/judge/remedy"
	"github.com/lifecycle/lifecycle/internal/model/index"
)

// checkHookDeletions returns the draft for an upgrade hook that deletes something that the release cannot spare, or nil.
func checkHookDeletions(rel *index.Release, hook *index.HookRun) *finding.Draft {
	deletions := analysis.HarmfulDeletions(rel, hook)
	if len(deletions) == 0 {
		return nil
	}
	certain := slices.IndexFunc(deletions, func(deletion analysis.HarmfulDeletion) bool { return deletion.Certain })
	worst := deletions[max(0, certain)]
	draft := finding.ForHook(rel, hook)
	draft.Describe("hook-deletes", "In an upgrade it deletes %s, %s.", worst.Target, worst.Why)
	if certain < 0 {
		draft.Severity = finding.Warning
	}
	for _, deletion := range deletions {
		draft.AddEvent(deletion.At, "%d %s", deletion.Code, describe.Request(deletion.Request))
	}
	draft.Advise("If that is a migration, run it only in the one upgrade that it is for. Otherwise leave %s alone.", worst.Target)
	draft.Propose(remedy.ShowName(hook.Manifest, worst.Target.Name))
	return draft
}
