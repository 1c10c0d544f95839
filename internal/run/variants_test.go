package run

import (
	"bytes"
	"fmt"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/lifecycle/lifecycle/internal/judge"
	"github.com/lifecycle/lifecycle/internal/judge/coverage"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// findingsWithValues returns "severity check Kind/name" and the keys of its values for each finding, sorted.
func findingsWithValues(result judge.Result) []string {
	var lines []string
	for _, f := range result.Findings {
		line := fmt.Sprint(f.Severity, " ", f.Check, " ", f.Object)
		for _, setting := range f.Values {
			line += " " + setting.Key
		}
		lines = append(lines, line)
	}
	slices.Sort(lines)
	return lines
}

func TestVariantsAreFoundRunAndJudgedAgain(t *testing.T) {
	t.Parallel()
	h := shared(t)
	p := planCase(t, h, "variants/searched")
	p.RenderFaults = judge.RenderFaults
	recording, err := h.Run(t.Context(), p)
	must(t, err)
	var stored bytes.Buffer
	must(t, record.Write(&stored, recording))
	recording, err = record.Read(&stored)
	must(t, err)

	result := expect(t, recording, judge.Fail, "rbac-denied Job/cleanup")
	want := []string{
		"error rbac-denied Job/cleanup cleanup.enabled persistence.enabled", // the script needs both
		"note hook-command Job/cleanup cleanup.enabled persistence.enabled",
		"note keep-policy ConfigMap/ledger persistence.enabled",
		"note leftover-hook Pod/smoke tests",
		"warning hook-portability Job/cleanup cleanup.enabled tolerations",
	}
	if diff := cmp.Diff(want, findingsWithValues(result)); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	expectMention(t, result.Unchecked, "With --set vault.enabled=true: The install failed")
	// The third hook is that of common.txtar. The scenario sets its value to null, and no variant may change that.
	if got := result.Coverage.Hooks; got != (coverage.Counts{Total: 3, Rendered: 2, Ran: 2}) {
		t.Errorf("the coverage of hooks is %+v", got)
	}
}

func TestAClaimTemplateIsFoundWhenOnlyItsEntryHasACondition(t *testing.T) {
	t.Parallel()
	h := shared(t)
	recording, err := h.Run(t.Context(), planCase(t, h, "variants/claims"))
	must(t, err)
	result := expect(t, recording, judge.Fail, "leftover-pvc PersistentVolumeClaim/data-store-0")
	want := []string{"error leftover-pvc PersistentVolumeClaim/data-store-0 persistence.enabled"}
	if diff := cmp.Diff(want, findingsWithValues(result)); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestWithoutVariantsTestsRunAndHooksWait(t *testing.T) {
	t.Parallel()
	recording := run(t, shared(t), "variants/as-given")
	result := expect(t, recording, judge.Pass)
	if diff := cmp.Diff([]string{"note leftover-hook Pod/smoke"}, findingsWithValues(result)); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	expectMention(t, result.Unchecked, "a post-delete hook, did not render: it waits for --set cleanup.enabled=true.")
	if got := result.Coverage.Hooks; got != (coverage.Counts{Total: 3, Rendered: 1, Ran: 1}) {
		t.Errorf("the coverage of hooks is %+v", got)
	}
}
