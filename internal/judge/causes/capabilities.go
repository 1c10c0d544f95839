package causes

import (
	"cmp"
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/internal/judge/finding"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/text/prose"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// explainCapabilities says so in each finding about an object that renders only because the chart found a stand-in CRD in
// .Capabilities. The chart then took the test cluster for one that it is not, so such a finding is at most a warning. If a
// phase failed, it stays an error, and package gaps makes the run inconclusive.
func explainCapabilities(rel *index.Release, drafts []*finding.Draft) {
	anyFailed := slices.ContainsFunc(rel.Phases, func(phase record.Phase) bool { return index.PhaseFailed(&phase) })
	for _, draft := range drafts {
		m := rel.Manifests.Get(cmp.Or(draft.Culprit, draft.Object))
		if m == nil && draft.Survivor != nil {
			m = draft.Survivor.OriginManifest()
		}
		if m == nil {
			continue
		}
		draft.StandInGroups = slices.DeleteFunc(slices.Clone(m.OnlyWithGroups), func(group string) bool {
			return !hasStandIn(rel, group)
		})
		if len(draft.StandInGroups) == 0 {
			continue
		}
		draft.AddSentence("The chart renders %s only because it finds %s in .Capabilities, and here that is a stand-in.",
			m.Ref, prose.List(draft.StandInGroups, "and"))
		if draft.Severity == finding.Error && !anyFailed {
			draft.Severity = finding.Warning
		}
	}
}

// hasStandIn reports whether the test made up a CRD of an API group.
func hasStandIn(rel *index.Release, group string) bool {
	return slices.ContainsFunc(rel.Objects.OfKind(kube.CRD), func(crd *index.Object) bool {
		_, itsGroup, _ := strings.Cut(crd.Name, ".")
		return crd.Party == record.PartyHarness && itsGroup == group
	})
}
