package gaps

import (
	"slices"

	"github.com/lifecycle/lifecycle/internal/model/catalog"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// VariantNotRun returns the gap for a variant of the chart, or an object of one, that could not be tested.
func VariantNotRun(object record.Ref, format string, args ...any) *Gap {
	return newGap(catalog.VariantNotRun, object, format, args...)
}

// HookNotReached returns the gap for a hook that no lifecycle ran.
func HookNotReached(hook record.Ref, message string) *Gap {
	return newGap(catalog.HookNotReached, hook, "%s", message)
}

// SaysNotRun reports whether a gap already says that a hook did not run.
func (l *List) SaysNotRun(hook record.Ref) bool {
	return slices.ContainsFunc(l.gaps, func(gap *Gap) bool {
		return gap.Type == catalog.Gaps[catalog.HookNotRun] && gap.Object.Kind == hook.Kind && gap.Object.Name == hook.Name
	})
}

// Append adds a gap that belongs to no single lifecycle.
func (l *List) Append(gap *Gap) { l.gaps = append(l.gaps, gap) }

// variantPrefix returns the words that begin the message of a variant's gap, or "" for any other gap.
func (g *Gap) variantPrefix() string {
	const mostValues = 4
	switch {
	case len(g.Values) > 0 && len(g.Values) <= mostValues:
		return "With " + g.Values.String() + ": "
	case g.InVariant:
		return "In a variant: "
	}
	return ""
}

// addsNothingInVariant reports whether a variant's gap only repeats, for further objects, what the cluster cannot run.
// Each hook counts, but only once.
func (l *List) addsNothingInVariant(gap *Gap) bool {
	if gap.InVariant && gap.Type == catalog.Gaps[catalog.HookNotRun] {
		return l.SaysNotRun(gap.Object)
	}
	return gap.InVariant && gap.Type.ClusterLimit && gap.Type.Noun != "hook" && slices.Contains(l.ordinaryTypes, gap.Type)
}

// failedTests returns the gap for a failure of the test hooks. A test usually calls the release's workloads, which a test cluster
// may only simulate, so its failure is no finding.
func failedTests(reason string) *Gap {
	return newGap(catalog.TestsFailed, noObject, "helm test failed, so any later test hook did not run: %s.", reason)
}
