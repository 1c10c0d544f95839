package fix

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/internal/judge"
	"github.com/lifecycle/lifecycle/internal/judge/remedy/edit"
	"github.com/lifecycle/lifecycle/internal/report"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// trial is one run of all the scenarios of a folder.
type trial struct {
	folder   *folder
	outcomes []report.Scenario
	// problems are its errors and warnings, with the edits that fit the folder.
	problems []problem
}

// problem is a finding that asks for something to be done.
type problem struct {
	scenario string
	judge.Finding
}

// key is the same for one problem in every trial.
type key struct {
	scenario, code string
	id             judge.ID
}

func (p problem) key() key { return key{p.scenario, p.Code, p.ID} }

func (p problem) String() string {
	if p.Release != "" {
		return p.Check + " " + p.Object.String() + " of " + p.Release
	}
	return p.Check + " " + p.Object.String()
}

func (p problem) edits() (all []edit.Edit) {
	for _, e := range p.Edits {
		all = append(all, edit.Edit(e))
	}
	return all
}

func newTrial(f *folder, outcomes []report.Scenario) *trial {
	t := &trial{folder: f, outcomes: outcomes}
	open := func(f judge.Finding) bool { return f.Severity != judge.Note && f.Allowed == "" }
	for _, outcome := range outcomes {
		findings := outcome.Findings
		if outcome.Recording != nil && len(f.charts) > 0 && slices.ContainsFunc(findings, open) {
			findings = judge.Judge(edit.FromDisk(outcome.Recording, f.open), judge.Error).Findings
		}
		for _, finding := range findings {
			if finding.Edits = slices.Clone(finding.Edits); open(finding) {
				for i, e := range finding.Edits {
					finding.Edits[i].File = path.Join(outcome.Dir, e.File)
				}
				t.problems = append(t.problems, problem{outcome.Name, finding})
			}
		}
	}
	return t
}

// find returns the problem with a key, or nil.
func (t *trial) find(k key) *problem {
	if i := slices.IndexFunc(t.problems, func(p problem) bool { return p.key() == k }); i >= 0 {
		return &t.problems[i]
	}
	return nil
}

// root returns the first cause of a problem, which may be itself.
func (t *trial) root(p problem) problem {
	for range t.problems { // the bound is for a ring
		i := slices.IndexFunc(t.problems, func(cause problem) bool { return cause.scenario == p.scenario && cause.ID == p.Cause })
		if i < 0 {
			break
		}
		p = t.problems[i]
	}
	return p
}

// obstacle says why a problem's edits are not to be tried, or returns "".
func (t *trial) obstacle(p problem, o Options) string {
	if root := t.root(p); root.key() != p.key() {
		return "it follows from " + root.String()
	}
	if obstacle := p.obstacle(o); obstacle != "" {
		return obstacle
	}
	if _, err := t.folder.with(p.edits()); err != nil {
		return err.Error()
	}
	return ""
}

// obstacle is that part of a trial's which the finding alone tells.
func (p problem) obstacle(o Options) string {
	switch {
	case len(p.Edits) == 0:
		return "no edit is known for it; the report says what to change, and where"
	case p.Withheld != "":
		return p.Withheld
	case p.DestroysData && !o.DestroyData:
		return "its fix destroys data; pass --destroy-data if that is meant"
	}
	return ""
}

// unseen returns what a trial has left unchecked that an earlier one had not, or "".
func (t *trial) unseen(before *trial) string {
	count := func(s report.Scenario, like record.Gap) (n int) {
		for _, gap := range s.Gaps {
			if gap.Kind == like.Kind && gap.Blocking == like.Blocking {
				n++
			}
		}
		return n
	}
	for i, now := range t.outcomes {
		then := before.outcomes[i]
		if now.Recording == nil && then.Recording != nil {
			return cmp.Or(now.Error, strings.Join(now.Reasons, " "))
		}
		for _, gap := range now.Gaps {
			// What fails early has few gaps, and a hook that is added or set going may bring a stand-in of its own.
			harmless := !gap.Blocking && (endedEarly(then) || slices.Contains([]record.GapKind{"toolbox", record.GapStandIn, record.GapClusterPart}, gap.Kind) ||
				gap.Object.Name != "" && !ranIn(then, gap.Object))
			if !harmless && count(now, gap) > count(then, gap) {
				return gap.Message
			}
		}
	}
	return ""
}

func endedEarly(s report.Scenario) bool {
	return s.Recording == nil || slices.ContainsFunc(s.Recording.Phases, func(p record.Phase) bool { return p.Error != "" })
}

// ranIn reports whether a scenario's ordinary lifecycle had an object of that kind and name.
func ranIn(s report.Scenario, ref record.Ref) bool {
	return slices.ContainsFunc(s.Recording.Objects, func(o record.Object) bool { return o.Kind == ref.Kind && o.Name == ref.Name })
}
