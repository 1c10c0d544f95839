package fix

import (
	"slices"

	"github.com/lifecycle/lifecycle/internal/fix/proof"
	"github.com/lifecycle/lifecycle/internal/judge"
	"github.com/lifecycle/lifecycle/internal/judge/remedy/edit"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/plan/scenario"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// mostReviews bounds how often the findings are judged again, because an object turned out to be needed under other values.
const mostReviews = 4

// Review judges a recording, and renders the chart with the edits of each finding. It notes in the recording which
// edits would harm the chart's users, so that every later judgement withholds those. pullNever is the flag --pull never.
func Review(s *scenario.Scenario, recording *record.Recording, failOn judge.Severity, pullNever bool) judge.Result {
	result := judge.Judge(recording, failOn)
	r := &review{scenario: s, recording: recording, workspace: newWorkspace(s), renders: map[int]*proof.Renders{}}
	if len(r.workspace.charts) == 0 || !slices.ContainsFunc(result.Findings, isProblem) {
		return result
	}
	r.noImages = pullNever && len(s.Images) == 0 && len(s.LoadImages) == 0
	for round := 1; ; round++ {
		recording.UnsafeEdits = nil
		problems := problemsOf(judge.Judge(edit.FromDisk(recording, r.workspace.open), failOn))
		needed := r.findHarms(problems)
		if round == mostReviews || !markNeeded(recording, needed) {
			return judge.Judge(recording, failOn)
		}
	}
}

// review is the review of one recording's edits.
type review struct {
	scenario  *scenario.Scenario
	recording *record.Recording
	workspace *workspace
	noImages  bool
	// renders is keyed by a package's place in the scenario.
	renders map[int]*proof.Renders
}

// findHarms adds the harmful edits to the recording, and returns the objects that workloads need under other values.
func (r *review) findHarms(problems []problem) (needed []record.Ref) {
	problems = slices.DeleteFunc(problems, func(p problem) bool { return len(p.edits) == 0 || p.Withheld != "" })
	// The cheap scope sorts out most harmful edits. The costly one can then take all the others at once.
	for _, scope := range []proof.Scope{proof.TestedValues, proof.AllValues} {
		var remaining []problem
		for _, alike := range examinedTogether(problems) {
			r.bisect(groupByEdits(alike), scope, func(p problem, harm *proof.Harm) {
				if harm != nil {
					r.note(p, harm)
					needed = append(needed, harm.Needed)
					p.DestroysData = harm.DestroysData
				}
				if harm == nil || harm.DestroysData {
					remaining = append(remaining, p)
				}
			})
		}
		problems = remaining
	}
	return needed
}

// examinedTogether sorts problems by whether their edits destroy data, and by whether they need the values of a variant.
// One fault may show in several objects, so its edits go with the scenario's own values if any of those shows it.
func examinedTogether(problems []problem) [][]problem {
	sorts := make([][]problem, 4)
	for _, p := range problems {
		at := 0
		if !p.DestroysData {
			at++
		}
		if !slices.ContainsFunc(problems, func(other problem) bool { return len(other.Values) == 0 && sameEdits(p, other) }) {
			at += 2
		}
		sorts[at] = append(sorts[at], p)
	}
	return sorts
}

// valuesOf returns the values under which all groups of edits have their effect. It reports false if one render cannot show all.
func (r *review) valuesOf(groups [][]problem) (values record.Settings, showsAll bool) {
	var files []string
	for _, group := range groups {
		fewest := slices.MinFunc(group, func(a, b problem) int { return len(a.Values) - len(b.Values) })
		values = values.With(fewest.Values)
		files = append(files, fewest.Source.File)
	}
	if len(values) == 0 {
		return nil, true
	}
	merged := proof.SettingsOf(values)
	renders := r.rendersOf(len(r.scenario.Packages()) - 1) // only the last release has variants
	return values, len(merged) == len(values) && (renders == nil || renders.Gives(merged, files))
}

// bisect calls found for each problem, with the harm of its edits or nil.
// It examines all the groups of edits at once, and in halves only if that shows a harm.
func (r *review) bisect(groups [][]problem, scope proof.Scope, found func(problem, *proof.Harm)) {
	problems := slices.Concat(groups...)
	if len(problems) == 0 {
		return
	}
	var harm *proof.Harm
	edited, err := r.workspace.with(editsOf(problems))
	values, showsAll := r.valuesOf(groups)
	half := len(groups) / 2
	if err == nil && (showsAll || half == 0) {
		harm = r.examine(problems, edited, values, scope)
	}
	if half > 0 && (harm != nil || err != nil || !showsAll) {
		r.bisect(groups[:half], scope, found)
		r.bisect(groups[half:], scope, found)
		return
	}
	for _, p := range problems {
		found(p, harm) // an edit that does not fit its file is left to Repair, which says so
	}
}

// examine returns the harm of some problems' edits to any release of the scenario, or nil.
func (r *review) examine(problems []problem, edited *workspace, values record.Settings, scope proof.Scope) *proof.Harm {
	for i, p := range r.scenario.Packages() {
		_, dir := folderOf(r.scenario, p)
		edits := proof.Edits{
			Overlay:        edited.edited,
			Files:          edited.editedIn(dir, r.workspace),
			About:          objectsOf(problems),
			MayDestroyData: problems[0].DestroysData,
		}
		if i == len(r.scenario.Packages())-1 {
			edits.Values = proof.SettingsOf(values)
		}
		if len(edits.Files) == 0 || r.rendersOf(i) == nil {
			continue
		}
		if harm := r.rendersOf(i).Examine(edits, scope); harm != nil {
			return harm
		}
	}
	return nil
}

// rendersOf returns the renderings of one of the scenario's packages, or nil if that was not installed.
func (r *review) rendersOf(place int) *proof.Renders {
	if renders, known := r.renders[place]; known {
		return renders
	}
	r.renders[place] = nil
	p := r.scenario.Packages()[place]
	name, _ := folderOf(r.scenario, p)
	for _, view := range index.ReleaseViews(r.recording) {
		if view.Release.Dir == name && (p.Release == "" || p.Release == view.Release.Name) {
			subject := proof.Subject{Package: p, Dir: r.scenario.Dir(), Recording: view, NoImages: r.noImages}
			r.renders[place], _ = proof.NewRenders(subject) // the run has just read the same chart
			break
		}
	}
	return r.renders[place]
}

// note stores a harm in the recording, in the place of a lesser one that the finding already has.
func (r *review) note(p problem, harm *proof.Harm) {
	unsafe := record.UnsafeEdit{Check: p.ID.Check, Release: p.ID.Release, Object: p.ID.Object, Code: p.Code, Detail: p.Detail}
	r.recording.UnsafeEdits = slices.DeleteFunc(r.recording.UnsafeEdits, func(known record.UnsafeEdit) bool {
		known.Harm, known.Migration, known.DestroysData = "", "", false
		return known == unsafe
	})
	unsafe.Harm, unsafe.Migration, unsafe.DestroysData = harm.What, harm.Migration, harm.DestroysData
	r.recording.UnsafeEdits = append(r.recording.UnsafeEdits, unsafe)
}

// markNeeded marks the manifests of some objects as used under other values, in all lifecycles and renders.
// The checks then advise an edit that leaves those objects as they are. It reports whether any mark is new.
func markNeeded(recording *record.Recording, needed []record.Ref) (marked bool) {
	var lists [][]record.Manifest
	for _, lifecycle := range recording.Lifecycles() {
		for _, release := range append([]record.Release{lifecycle.Release}, lifecycle.Stack...) {
			lists = append(lists, release.Manifests)
		}
	}
	if recording.Search != nil {
		lists = append(lists, recording.Search.Base.Manifests)
		for _, variant := range recording.Search.Variants {
			lists = append(lists, variant.Changed)
		}
	}
	for _, manifests := range lists {
		for i, m := range manifests {
			isNeeded := slices.ContainsFunc(needed, func(ref record.Ref) bool { return ref.Kind == m.Kind && ref.Name == m.Name })
			if isNeeded && !m.UsedWithOtherValues {
				manifests[i].UsedWithOtherValues = true
				marked = true
			}
		}
	}
	return marked
}
