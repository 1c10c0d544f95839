package fix

import (
	"cmp"
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/internal/judge"
	"github.com/lifecycle/lifecycle/internal/judge/remedy/edit"
	"github.com/lifecycle/lifecycle/internal/model/catalog"
	"github.com/lifecycle/lifecycle/internal/report"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// trial is the result of running a group of scenarios once, with the edits of one workspace.
type trial struct {
	workspace *workspace
	outcomes  []report.Scenario
	// problems holds the findings with edits that match the workspace's real files. The edits in outcomes may not match,
	// because they were computed from the recording, in which secrets are masked.
	problems []problem
}

func newTrial(w *workspace, outcomes []report.Scenario, keepData bool) *trial {
	t := &trial{workspace: w, outcomes: outcomes}
	for _, outcome := range outcomes {
		result := outcome.Result
		if outcome.Recording != nil && len(w.charts) > 0 && slices.ContainsFunc(result.Findings, isProblem) {
			result = judge.Judge(edit.FromDisk(outcome.Recording, w.open), judge.Error)
		}
		if keepData {
			result.Findings = withKeepingEdits(result.Findings)
		}
		t.problems = append(t.problems, problemsOf(result)...)
	}
	return t
}

// find returns the problem with a key, or nil.
func (t *trial) find(key problemKey) *problem {
	if at := slices.IndexFunc(t.problems, func(p problem) bool { return p.key() == key }); at >= 0 {
		return &t.problems[at]
	}
	return nil
}

// rootCause follows a problem's chain of causes to its beginning, which may be the problem itself.
func (t *trial) rootCause(p problem) problem {
	for range t.problems { // the bound ends a cycle of causes
		at := slices.IndexFunc(t.problems, func(cause problem) bool { return cause.scenario == p.scenario && cause.ID == p.Cause })
		if at < 0 {
			break
		}
		p = t.problems[at]
	}
	return p
}

// whyNotTried returns the reason why a problem's edits must not be tried, or "" if there is none.
func (t *trial) whyNotTried(p problem, options Options) string {
	if root := t.rootCause(p); root.key() != p.key() {
		return "it follows from " + root.String()
	}
	if reason := p.whyNotTried(options); reason != "" {
		return reason
	}
	if _, err := t.workspace.with(p.edits); err != nil {
		return err.Error()
	}
	return ""
}

// newlyUnchecked returns the message of a gap or an error that this trial has and an earlier
// trial did not, or "" if there is none.
func (t *trial) newlyUnchecked(earlier *trial) string {
	for i, now := range t.outcomes {
		before := earlier.outcomes[i]
		if now.Recording == nil && before.Recording != nil {
			return cmp.Or(now.Error, strings.Join(now.Reasons, " "))
		}
		for _, gap := range now.Gaps {
			if !comesWithAnyRepair(gap, before) && countLike(now.Gaps, gap) > countLike(before.Gaps, gap) {
				return gap.Message
			}
		}
	}
	return ""
}

// comesWithAnyRepair reports whether a gap may be new only because more of the chart runs than before. A scenario
// that failed early had few gaps. A hook that an edit adds, or that now gets to run, may also need a substitute
// image or CRD, which counts as a gap. So does an added hook that waits for the values of another scenario.
func comesWithAnyRepair(gap record.Gap, before report.Scenario) bool {
	if gap.Blocking {
		return false
	}
	if before.Recording == nil || slices.ContainsFunc(before.Recording.Phases, func(p record.Phase) bool { return p.Error != "" }) {
		return true
	}
	isStandIn := slices.Contains([]record.GapKind{"toolbox", record.GapStandIn, record.GapClusterPart}, gap.Kind)
	existedBefore := slices.ContainsFunc(before.Recording.Objects, func(o record.Object) bool {
		return o.Kind == gap.Object.Kind && o.Name == gap.Object.Name
	})
	isAboutNewObject := gap.Object.Name != "" || gap.Kind == catalog.Gaps[catalog.HookNotReached].Kind
	return isStandIn || isAboutNewObject && !existedBefore
}

func countLike(gaps []record.Gap, like record.Gap) (count int) {
	for _, gap := range gaps {
		if gap.Kind == like.Kind && gap.Blocking == like.Blocking {
			count++
		}
	}
	return count
}
