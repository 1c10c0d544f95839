package format

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/lifecycle/lifecycle/internal/judge"
	"github.com/lifecycle/lifecycle/internal/report"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// editable returns a finding that has an edit.
func editable() judge.Finding {
	f := denial()
	f.Edits = []judge.Edit{{
		File: f.Source.File, Line: f.Source.Line,
		Old: []string{"  verbs: [get, list, delete]"}, New: []string{"  verbs: [get, list, delete, watch]"},
	}}
	return f
}

// repairable returns a scenario that lists all its findings among its repairs.
func repairable(values string, findings ...judge.Finding) report.Scenario {
	s := withValues(values, findings...)
	for i := range findings {
		s.Repairs = append(s.Repairs, i)
	}
	return s
}

func countSARIFFixes(t *testing.T, scenarios ...report.Scenario) []int {
	t.Helper()
	var counts []int
	for _, result := range validSARIF(t, report.New(scenarios...)).Results {
		counts = append(counts, len(result.Fixes))
	}
	return counts
}

func TestASARIFFixReplacesAndInsertsWholeLines(t *testing.T) {
	f := editable()
	f.Edits = append(f.Edits, judge.Edit{File: f.Source.File, Line: 30, New: []string{"a", "b"}})
	changes := validSARIF(t, report.New(repairable("a", f))).Results[0].Fixes[0].ArtifactChanges
	equal(t, 1, len(changes))
	equal(t, "charts/shop/templates/cleanup.yaml", *changes[0].ArtifactLocation.URI)
	var got []string
	for _, replacement := range changes[0].Replacements {
		region := replacement.DeletedRegion
		got = append(got, fmt.Sprintf("%d:%d-%d:%d %s",
			*region.StartLine, *region.StartColumn, *region.EndLine, *region.EndColumn, *replacement.InsertedContent.Text))
	}
	equal(t, []string{"21:1-22:1   verbs: [get, list, delete, watch]\n", "31:1-31:1 a\nb\n"}, got)
}

func TestSARIFHasAFixOnlyForWhatLifecycleFixWrites(t *testing.T) {
	withheld := editable()
	withheld.Withheld = "an upgrade would replace the PVC"
	destructive := editable()
	destructive.DestroysData = true
	masked := editable()
	masked.Edits[0].New = []string{"password: " + record.Masked}
	consequence := editable()
	consequence.Check = "hook-log"
	consequence.CausedBy = "rbac-denied Job/shop-cleanup"

	for name, test := range map[string]struct {
		scenarios []report.Scenario
		want      []int
	}{
		"repairable":                 {[]report.Scenario{repairable("a", editable())}, []int{1}},
		"not among the repairs":      {[]report.Scenario{withValues("a", editable())}, []int{0}},
		"withheld":                   {[]report.Scenario{repairable("a", withheld)}, []int{0}},
		"destroys data":              {[]report.Scenario{repairable("a", destructive)}, []int{0}},
		"writes a mask":              {[]report.Scenario{repairable("a", masked)}, []int{0}},
		"repaired through its cause": {[]report.Scenario{repairable("a", editable(), consequence)}, []int{1, 0}},
		"withheld for other values":  {[]report.Scenario{repairable("a", editable()), withValues("b", withheld)}, []int{0}},
		"destructive with others":    {[]report.Scenario{repairable("a", editable()), withValues("b", destructive)}, []int{0}},
	} {
		t.Run(name, func(t *testing.T) { equal(t, test.want, countSARIFFixes(t, test.scenarios...)) })
	}
}

func TestEveryFormatSaysWhyAnEditIsRefusedAndDoesNotOfferIt(t *testing.T) {
	withheld := editable()
	withheld.Withheld = "an upgrade would replace the PVC"
	destructive := editable()
	destructive.DestroysData = true
	for reason, f := range map[string]judge.Finding{withheld.Withheld: withheld, "only with --destroy-data": destructive} {
		for _, r := range []*report.Report{report.New(withValues("a", f)), report.New(withValues("a", f), crowded())} {
			outputs := map[string]string{"annotations": annotations(r)}
			// JSON has the fields themselves.
			for _, name := range slices.DeleteFunc(Names(), func(name string) bool { return name == "json" }) {
				outputs[name] = render(t, r, name)
			}
			besideAdvice := regexp.MustCompile(`Add watch to Role/shop-cleanup\. lifecycle fix [a-z :]*` + reason)
			for name, output := range outputs {
				if !besideAdvice.MatchString(output) || strings.Contains(output, "delete, watch") {
					t.Errorf("%s must say %q beside the advice, and show no edit:\n%s", name, reason, output)
				}
			}
		}
	}
}

func TestARefusedEditIsNotGroupedUnderAnotherObjectsEdit(t *testing.T) {
	withheld := editable()
	withheld.Object.Name = "other"
	withheld.Withheld = "an upgrade would replace the PVC"
	text := render(t, report.New(withValues("a", editable(), withheld)), "text")
	equal(t, 1, strings.Count(text, withheld.Withheld))
	equal(t, 1, strings.Count(text, "delete, watch"))
}

func TestADiffHasEachFileAndTheAdviceNamesAnAddedOne(t *testing.T) {
	s := repairable("a", judge.Finding{
		Fix:   "Allow both.",
		Edits: []judge.Edit{{File: "hook.yaml", New: []string{"kind: Job"}}},
		Diffs: []judge.Diff{{File: "role.yaml", Lines: []string{"+  - watch"}}, {File: "other.yaml", Lines: []string{"+  - list"}}},
	})
	equal(t, []string{
		"--- a/charts/shop/role.yaml", "+++ b/charts/shop/role.yaml", "+  - watch",
		"--- a/charts/shop/other.yaml", "+++ b/charts/shop/other.yaml", "+  - list",
	}, findingAt(&s, 0).diff())
	equal(t, "Allow both. lifecycle fix can add that, as hook.yaml.", findingAt(&s, 0).advice())
	s.SetRepairs(nil)
	equal(t, "Allow both.", findingAt(&s, 0).advice())
}
