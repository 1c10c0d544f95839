package judge

import (
	"fmt"
	"slices"

	"github.com/lifecycle/lifecycle/internal/judge/causes"
	"github.com/lifecycle/lifecycle/internal/judge/checks"
	"github.com/lifecycle/lifecycle/internal/judge/finding"
	"github.com/lifecycle/lifecycle/internal/judge/gaps"
	"github.com/lifecycle/lifecycle/internal/judge/variants"
	"github.com/lifecycle/lifecycle/internal/model/catalog"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// onlyRendered is the Where.Lifecycle of a finding that a variant's render alone shows.
const onlyRendered = -1

// addVariants judges the chart with other values than the scenario's own: first their lifecycles, which prove more, and then
// their renders. It must be called after the scenario's own lifecycles have been judged.
func (j *judgement) addVariants(rec *record.Recording) {
	own := slices.Clone(j.findings.drafts)
	var tried []*index.Release
	if rec.Search != nil {
		for number, lifecycle := range rec.Lifecycles() {
			if lifecycle == nil || len(lifecycle.Settings) == 0 {
				continue
			}
			rel := indexRelease(index.ReleaseView(lifecycle, &lifecycle.Release))
			tried = append(tried, rel)
			j.coverage.Add(rel)
			j.addVariant(number, variants.Of(rec.Search, rel), checks.RunAll(rel))
		}
		j.addRenders(rec)
	}
	variants.BlameWaitingHooks(rec.Outlines, own, tried)
}

// addRenders runs the checks that need no cluster on the render of each variant.
func (j *judgement) addRenders(rec *record.Recording) {
	if len(rec.Search.Variants) == 0 {
		return
	}
	// What the scenario's own values show in a render is for its lifecycles to confirm, and is no variant's doing.
	var withOwnValues findingList
	_, drafts := judgeRender(rec, record.Variant{})
	withOwnValues.add(drafts)
	for _, variant := range rec.Search.Variants {
		rel, drafts := judgeRender(rec, variant)
		drafts = slices.DeleteFunc(drafts, func(draft *finding.Draft) bool {
			isNamed := func(ref record.Ref) bool { return ref.Kind == draft.Object.Kind && ref.Name == draft.Object.Name }
			// A note about a value that nobody has set tells the user nothing.
			isIdleNote := draft.Severity == Note && len(variant.Settings.OfKind(record.SettingFilled, record.SettingMadeUp)) > 0
			isRefuted := draft.Presumed && j.coverage.Ran(rel.Name, rel.Manifests.Get(draft.Object))
			return isIdleNote || isRefuted || len(variant.About) > 0 && !slices.ContainsFunc(variant.About, isNamed) ||
				withOwnValues.originalOf(draft) != nil || withOwnValues.hasCounterpart(draft)
		})
		rendered := variants.Of(rec.Search, rel)
		rendered.IsNarrowed = len(variant.About) > 0
		j.addVariant(onlyRendered, rendered, drafts)
	}
}

// RenderFaults returns the faults that one render of a recording's chart shows. The zero Variant stands for the scenario's own
// values. It is for harness.Plan.RenderFaults.
func RenderFaults(rec *record.Recording, variant record.Variant) []record.RenderFault {
	rel, drafts := judgeRender(rec, variant)
	var faults []record.RenderFault
	for _, draft := range drafts {
		place := draft.Object.String()
		if m := rel.Manifests.Get(draft.Object); m != nil && m.Source.Line > 0 {
			place = fmt.Sprint(m.Source)
		}
		if draft.Severity != Note {
			key := draft.Check.Name + " " + place
			if checks.DefinitionOf(draft.Check).OnePerCode { // otherwise further values only change how the fault is put
				key += " " + draft.Code
			}
			fault := record.RenderFault{Key: key, Check: draft.Check.Name, Object: draft.Object, IsError: draft.Severity == Error}
			faults = append(faults, fault)
		}
	}
	return faults
}

// judgeRender returns the render of a variant, and the faults that its manifests prove.
func judgeRender(rec *record.Recording, variant record.Variant) (*index.Release, []*finding.Draft) {
	render, removed := variants.Render(rec, variant)
	rel := indexRelease(render)
	rel.Removed = removed
	rel.Added = variants.Added(rec.Search, variant)
	var drafts []*finding.Draft
	for _, row := range catalog.Checks {
		if row.JudgesRenders {
			drafts = append(drafts, checks.Run(row, rel)...)
		}
	}
	return rel, slices.DeleteFunc(drafts, func(draft *finding.Draft) bool { return !draft.ProvenByManifests })
}

// addVariant is like addRelease, for a lifecycle or a render of a variant.
func (j *judgement) addVariant(lifecycle int, variant *variants.Variant, drafts []*finding.Draft) {
	rel := variant.Release
	for i, draft := range drafts {
		drafts[i] = j.findings.withoutReportedParts(draft)
	}
	causes.Explain(rel, drafts, j.findings.drafts)
	var found []*gaps.Gap
	if lifecycle != onlyRendered {
		found = gaps.Find(rel, drafts)
		gaps.DemoteExplained(found, drafts, j.policy.FailOn())
	}
	drafts, found = variant.Weigh(drafts, found)
	drafts = j.findings.withoutCounterparts(drafts)
	for _, draft := range drafts {
		draft.Probe = rel.Probe
		draft.Where.Lifecycle = lifecycle
		j.policy.OverrideSeverity(draft)
		j.policy.MatchFinding(draft)
	}
	j.findings.add(drafts)
	for _, gap := range j.gaps.Add(rel, found) {
		j.policy.MatchGap(gap)
	}
}

// withoutCounterparts drops the findings of a variant that repeat earlier ones under another key. What followed from such a
// finding then follows from the earlier one.
func (l *findingList) withoutCounterparts(drafts []*finding.Draft) []*finding.Draft {
	kept := slices.DeleteFunc(slices.Clone(drafts), l.hasCounterpart)
	for _, draft := range kept {
		if draft.Cause != nil && !slices.Contains(kept, draft.Cause) && !slices.Contains(l.drafts, draft.Cause) {
			draft.Cause = l.counterpartOf(draft.Cause)
		}
	}
	return kept
}

func (l *findingList) hasCounterpart(draft *finding.Draft) bool { return l.counterpartOf(draft) != nil }

// counterpartOf returns the earlier finding that a variant's finding repeats although their keys differ, or nil. Values may
// rename an object or move it to another namespace, and may change how a fault of an unchanged template is put.
func (l *findingList) counterpartOf(draft *finding.Draft) *finding.Draft {
	onePerCode := checks.DefinitionOf(draft.Check).OnePerCode
	for _, earlier := range l.drafts {
		if earlier.Check.Name != draft.Check.Name || earlier.Object.Kind != draft.Object.Kind || earlier.Key() == draft.Key() {
			continue
		}
		isRestated := earlier.ID == draft.ID && earlier.ProvenByManifests && draft.ProvenByManifests && !onePerCode &&
			earlier.Severity != Note
		isRenamed := earlier.ID != draft.ID && earlier.Code == draft.Code && draft.Source.File != "" &&
			earlier.Source == draft.Source && earlier.Severity.Rank() >= draft.Severity.Rank() && !isBeside(earlier, draft)
		if isRestated || isRenamed {
			return earlier
		}
	}
	return nil
}

// isBeside reports whether the object of an earlier finding is another object in the render that a draft is about.
func isBeside(earlier, draft *finding.Draft) bool {
	isEarlier := func(m *record.Manifest) bool { return m.Kind == earlier.Object.Kind && m.Name == earlier.Object.Name }
	return earlier.Object.Name != draft.Object.Name && slices.ContainsFunc(draft.Release.Manifests.All, isEarlier)
}

// addCoverage returns the scenario's coverage. It adds a gap for each hook that did not run and of which nothing says so yet,
// so that a verdict without a caveat means that every hook ran.
func (j *judgement) addCoverage() *Coverage {
	covered := j.coverage.Result()
	if covered == nil {
		return nil
	}
	notRun := covered.HooksNotRun
	if len(notRun) == 0 { // otherwise these are mostly the ServiceAccounts and roles of the hooks that are listed
		notRun = j.coverage.OthersNotCreated()
	}
	for _, hook := range notRun {
		isExplained := slices.ContainsFunc(j.findings.drafts, func(draft *finding.Draft) bool {
			isAboutHook := draft.Object.Kind == hook.Object.Kind && draft.ID.Object.Name == hook.Object.Name
			return hook.Rendered && (isAboutHook || draft.Phase != nil) && (draft.Expected || j.policy.Fails(draft))
		})
		if isExplained || j.gaps.SaysNotRun(hook.Object) {
			continue
		}
		gap := gaps.HookNotReached(hook.Object, hook.Message)
		j.policy.MatchGap(gap)
		j.gaps.Append(gap)
	}
	return covered
}
