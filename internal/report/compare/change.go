package compare

import (
	"slices"

	"github.com/lifecycle/lifecycle/internal/judge"
	"github.com/lifecycle/lifecycle/internal/judge/coverage"
	"github.com/lifecycle/lifecycle/internal/model/catalog"
	"github.com/lifecycle/lifecycle/internal/report"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// changeSince compares the open findings of two runs of one scenario.
func changeSince(earlier, now *report.Scenario) *report.Change {
	change := &report.Change{}
	known := knownFindings(earlier)
	// foundAgain maps an index into known to the same finding in this run.
	foundAgain := map[int]judge.Finding{}
	for i, partner := range pair(now.Findings, known) {
		f := now.Findings[i]
		isNewOrWorse := partner == unpaired || report.Urgency(f) > report.Urgency(known[partner])
		if isNewOrWorse && report.IsOpen(f) {
			change.New = append(change.New, i)
		}
		foundAgain[partner] = f
	}
	for i, f := range known {
		if !report.IsOpen(f) {
			continue
		}
		again, found := foundAgain[i]
		visible := wouldHaveShown(f, earlier, now)
		f.Where = judge.Where{Lifecycle: min(0, f.Where.Lifecycle)} // The rest points into the baseline's recording.
		// Judging turns a finding into a note if a gap may have caused it. Such a note does not confirm the finding.
		demoted := found && !visible && again.Severity == judge.Note
		switch {
		case !found && visible:
			change.Gone = append(change.Gone, f)
		case !found, demoted:
			change.Unconfirmed = append(change.Unconfirmed, f)
		}
	}
	return change
}

// knownFindings returns a new list of the findings that a run carried over as unconfirmed, followed by its own.
func knownFindings(s *report.Scenario) []judge.Finding {
	if s.Change == nil {
		return slices.Clone(s.Findings)
	}
	return slices.Concat(s.Change.Unconfirmed, s.Findings)
}

// wouldHaveShown reports whether this run saw enough to show an earlier finding again, if the fault were still there.
func wouldHaveShown(f judge.Finding, earlier, now *report.Scenario) bool {
	hasVerdict := now.Error == "" && (now.Verdict == judge.Pass || now.Verdict == judge.Fail)
	sameCluster := earlier.Cluster == "" || earlier.Cluster == now.Cluster
	if !hasVerdict || !sameCluster || len(now.Blocking()) > 0 {
		return false
	}
	return ranProbe(now, f.Probe) && triedValues(now, f) && !endedEarly(now, f) && !noLongerRuns(f.Object, earlier, now)
}

// triedValues reports whether a run covered the values that a finding needs, as far as its report tells.
func triedValues(s *report.Scenario, f judge.Finding) bool {
	if len(f.Values) == 0 {
		return true
	}
	if s.Coverage == nil || s.Coverage.Variants == nil {
		return false
	}
	hookWaits := slices.ContainsFunc(s.Coverage.HooksNotRun, func(hook coverage.Hook) bool {
		return hook.Object.Kind == f.Object.Kind && hook.Object.Name == f.Object.Name
	})
	variantWaits := slices.ContainsFunc(s.Gaps, func(gap record.Gap) bool { return gap.Kind == record.GapVariant })
	isOnlyRendered := f.Where.Lifecycle < 0
	return isOnlyRendered || !hookWaits && !variantWaits
}

// ranProbe reports whether a run covered a probe. The empty probe is the ordinary lifecycle.
func ranProbe(s *report.Scenario, probe record.Probe) bool {
	if probe == "" || slices.Contains(s.Probes, probe) {
		return true
	}
	// A probe that is always on is left out only if the chart gives it nothing to test.
	row, _ := catalog.ProbeNamed(probe)
	return row.Always
}

// endedEarly reports whether an install or an uninstall failed in the ordinary lifecycle or in one like that of a finding.
func endedEarly(s *report.Scenario, earlier judge.Finding) bool {
	return slices.ContainsFunc(s.Findings, func(f judge.Finding) bool {
		isAlike := (f.Probe == "" || f.Probe == earlier.Probe) && earlier.Values.Contains(f.Values)
		return isAlike && catalog.CheckNamed(f.Check).Role.Has(catalog.FailedPhase)
	})
}

// noLongerRuns reports whether the pods of a hook or a workload were not executed this time, although the earlier run had no
// gap about that object.
func noLongerRuns(object record.Ref, earlier, now *report.Scenario) bool {
	// The namespace is not compared, because it may be random.
	isAbout := func(gap record.Gap) bool { return gap.Object.Kind == object.Kind && gap.Object.Name == object.Name }
	if slices.ContainsFunc(earlier.Gaps, isAbout) {
		return false
	}
	return slices.ContainsFunc(now.Gaps, func(gap record.Gap) bool { return isAbout(gap) && catalog.GapOfKind(gap.Kind).PodNotRun })
}
