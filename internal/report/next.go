package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/internal/model/catalog"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// AfterBadInput is the next step for a scenario whose input is bad.
const AfterBadInput = "Correct that, and check it with lifecycle list, which needs no cluster."

// nextStepFor says how to close or to accept the first gap that keeps a scenario from passing. It returns "" if there is none.
func nextStepFor(gaps []record.Gap) string {
	i := slices.IndexFunc(gaps, func(gap record.Gap) bool { return gap.Blocking })
	if i < 0 {
		return ""
	}
	kind := gaps[i].Kind
	step := catalog.HowToClose(kind)
	if catalog.GapOfKind(kind).NeverAllowed {
		return step
	}
	const accept = `%s To accept the gap, add {gap: %s, reason: WHY} under "allow" in .lifecycle.yaml or the scenario file.`
	return strings.TrimSpace(fmt.Sprintf(accept, step, kind))
}
