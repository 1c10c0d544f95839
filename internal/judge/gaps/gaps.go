// Package gaps finds what a run could not observe, and decides which findings that puts in doubt.
package gaps

import (
	"fmt"
	"slices"

	"github.com/lifecycle/lifecycle/internal/judge/finding"
	"github.com/lifecycle/lifecycle/internal/model/catalog"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// Gap is something that a lifecycle could not show.
type Gap struct {
	// Type is the gap's entry in catalog.Gaps.
	Type catalog.Gap
	// Object is set if the gap is about one object. The message then begins with its name.
	Object record.Ref
	// Message says what was not observed. Users' scenario files match parts of it, so never reword a message that a published
	// version of this program prints.
	Message string
	// Blocking is set when the gap makes the verdict inconclusive.
	Blocking bool
	// Allowed is the reason given in the "allow" entry that accepts the gap.
	Allowed string
	// InVariant is set if the gap was found with other values than the scenario's own. Values are those that it takes.
	InVariant bool
	Values    record.Settings

	// probe is the probe in whose lifecycle the gap was found, if any.
	probe record.Probe
	// hidden is set on a gap that is listed only if it may have caused a finding that would fail the scenario.
	hidden bool
	// mayCause reports whether the gap could have caused a finding. It is nil if the gap can cause none.
	mayCause func(*finding.Draft) bool
}

// newGap returns a gap that does not make the verdict inconclusive. The object may be noObject.
func newGap(gapType catalog.GapType, object record.Ref, format string, args ...any) *Gap {
	return &Gap{Type: catalog.Gaps[gapType], Object: object, Message: fmt.Sprintf(format, args...)}
}

// noObject is the object of a gap that is about the run as a whole.
var noObject record.Ref

// suggestKind ends the message of a gap that only the embedded cluster has.
const suggestKind = "Use --cluster kind to see it."

// Record returns the gap as reports show it.
func (g *Gap) Record() record.Gap {
	var before, after string
	if g.probe != "" {
		before = "In the " + string(g.probe) + " probe: "
	}
	if g.Allowed != "" {
		after = " (allowed: " + g.Allowed + ")"
	}
	return record.Gap{
		Kind:     g.Type.Kind,
		Object:   g.Object,
		Message:  g.variantPrefix() + before + g.Message + after,
		Blocking: g.Blocking,
		Allowed:  g.Allowed,
	}
}

// Find returns the gaps of one release in one lifecycle. The drafts are what the checks found in that lifecycle.
func Find(rel *index.Release, drafts []*finding.Draft) []*Gap {
	all := slices.Concat(
		recordedGaps(rel),
		[]*Gap{incompleteRecording(rel), nothingInstalledGap(rel), exhaustedMachine(rel)},
		failedPhaseGaps(rel, drafts),
		apiServerGaps(rel),
		[]*Gap{incompleteProbe(rel, drafts)},
		hookGaps(rel),
		workloadGaps(rel),
		hinderedControllers(rel),
		unboundPVCs(rel),
		clusterLimits(rel),
		setUpGaps(rel, drafts),
	)
	return slices.DeleteFunc(all, func(gap *Gap) bool { return gap == nil })
}

// DemoteExplained turns the findings that a gap may have caused into notes, and their consequences too. If such a finding was
// at least as severe as failOn, its gap makes the verdict inconclusive.
func DemoteExplained(gaps []*Gap, drafts []*finding.Draft, failOn finding.Severity) {
	possibleCauses := slices.DeleteFunc(slices.Clone(gaps), func(gap *Gap) bool { return gap.mayCause == nil })
	explainedBy := map[*finding.Draft]*Gap{}
	for _, draft := range drafts {
		if draft.Severity == finding.Note {
			continue
		}
		if i := slices.IndexFunc(possibleCauses, func(gap *Gap) bool { return gap.mayCause(draft) }); i >= 0 {
			explainedBy[draft] = possibleCauses[i]
		}
	}
	for _, draft := range drafts {
		gap := gapBehind(draft, explainedBy)
		if gap == nil || draft.Severity == finding.Note {
			continue
		}
		if draft.Severity.Rank() >= failOn.Rank() {
			gap.Blocking = true
			gap.hidden = false
		}
		draft.DemoteToNote(gap.Message)
	}
}

// gapBehind returns the gap that explains a finding or the nearest of its causes, or nil.
func gapBehind(draft *finding.Draft, explainedBy map[*finding.Draft]*Gap) *Gap {
	for ; draft != nil; draft = draft.Cause {
		if gap := explainedBy[draft]; gap != nil {
			return gap
		}
	}
	return nil
}
