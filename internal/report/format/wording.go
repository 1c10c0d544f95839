package format

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/lifecycle/lifecycle/internal/judge"
	"github.com/lifecycle/lifecycle/internal/report"
	"github.com/lifecycle/lifecycle/internal/sys/ordered"
	"github.com/lifecycle/lifecycle/internal/text/prose"
	"github.com/lifecycle/lifecycle/internal/text/terminal"
)

// This file has the phrases about scenarios and reports that several formats share.

// notRun is the text of a cell in the grid of scenarios and platforms, if the scenario did not run on that platform.
const notRun = "not run"

// outcomeWord returns a scenario's verdict as a word. Two cases have a word of their own: a scenario that failed because its
// input is bad is "invalid", and one that passed by finding the bug in its "expect" entries is "reproduced".
func outcomeWord(s *report.Scenario) string {
	switch {
	case s.Error != "":
		return "invalid"
	case s.Reproduced && s.Verdict == judge.Pass:
		return "reproduced"
	default:
		return string(s.Verdict)
	}
}

// headline returns a phrase such as "PASS (2 controllers not run)".
func headline(s *report.Scenario) string {
	text := strings.ToUpper(outcomeWord(s))
	if remarks := caveats(s); remarks != "" {
		text += " (" + remarks + ")"
	}
	return text
}

// caveats returns the remarks that qualify a scenario's verdict, or "".
func caveats(s *report.Scenario) string {
	var remarks []string
	if s.IsExcusedByBaseline() {
		remarks = append(remarks, "no new fault")
	}
	if s.Caveat != "" && s.Verdict != judge.Skipped {
		remarks = append(remarks, s.Caveat)
	}
	if s.Repeats.Runs > 0 { // These runs are the repetitions that --repeat asked for, all on one platform.
		remarks = append(remarks, fmt.Sprintf("%d of %d runs passed", s.Repeats.Passed, s.Repeats.Runs))
	}
	return strings.Join(remarks, "; ")
}

// shortReason says in a few words why a scenario did not pass, or which checks have open findings.
func shortReason(s *report.Scenario) string {
	if s.Error != "" {
		return firstLine(s.Error)
	}
	var checks []string
	for _, f := range s.Findings {
		if report.IsOpen(f) {
			checks = ordered.Add(checks, f.Check)
		}
	}
	failedOnFindings := s.Verdict == judge.Fail && len(checks) > 0
	if len(s.Reasons) > 0 && !failedOnFindings {
		return s.Reasons[0]
	}
	return strings.Join(checks, ", ")
}

// tally returns a phrase such as "3 scenarios: 2 passed, 1 failed".
func tally(r *report.Report) string {
	if len(r.Scenarios) == 0 {
		return "No scenario ran"
	}
	counts := map[string]int{}
	for i := range r.Scenarios {
		counts[outcomeWord(&r.Scenarios[i])]++
	}
	var parts []string
	for _, outcome := range []struct{ word, label string }{
		{"pass", "passed"},
		{"reproduced", "reproduced"},
		{"fail", "failed"},
		{"invalid", "invalid"},
		{"inconclusive", "inconclusive"},
		{"skipped", "skipped"},
	} {
		if n := counts[outcome.word]; n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", n, outcome.label))
		}
	}
	total := prose.Count(len(r.Scenarios), "scenario")
	if grid := r.Grid(); grid != nil {
		// In a report of several platforms, a "run" is one scenario on one platform.
		total = prose.Count(len(r.Scenarios), "run") + " of " + prose.Count(len(grid.Rows), "scenario")
	}
	return total + ": " + strings.Join(parts, ", ")
}

// repairsSentence says how many of the open findings "lifecycle fix" can repair. It returns "" if it can repair none.
func repairsSentence(r *report.Report) string {
	var repairable, open int
	for _, s := range r.Scenarios {
		repairable += len(s.Repairs)
		open += s.CountOpen()
	}
	if repairable == 0 {
		return ""
	}
	return fmt.Sprintf("lifecycle fix can repair %d of %s.", repairable, prose.Count(open, "finding"))
}

// totals returns the sentences about a whole report.
func totals(r *report.Report) []string {
	return nonEmpty(changesSentence(r), repairsSentence(r), totalCoverageSentence(r), probesSentence(r))
}

// nextStep says what to do about an inconclusive or invalid result. It returns "" for any other.
func nextStep(s *report.Scenario) string {
	if s.Next == "" || s.Error == "" && s.Verdict != judge.Inconclusive {
		return ""
	}
	return "Next: " + s.Next
}

// probesSentence names the probes that the passing scenarios did not run. It returns "" if there are none.
func probesSentence(r *report.Report) string {
	var off []string
	var counts []int
	for _, s := range r.Scenarios {
		if s.Verdict != judge.Pass || s.Reproduced {
			continue
		}
		for _, probe := range s.ProbesOff {
			off = ordered.Add(off, string(probe))
		}
		counts = append(counts, len(s.ProbesOff))
	}
	if len(off) == 0 {
		return ""
	}
	where := ""
	if slices.Min(counts) < len(off) {
		where = " in some scenarios"
	}
	return fmt.Sprintf("Probes not run%s: %s. Add --probes all to run them.", where, strings.Join(off, ", "))
}

// changesSentence returns a sentence such as "Findings since the baseline: 1 new, 2 gone, 40 known.", or "" without one. It
// also counts any "unconfirmed" findings: those of the baseline that this run could not have shown, for example because it did
// not run their probe.
func changesSentence(r *report.Report) string {
	counts, compared := r.CountChanges()
	if !compared {
		return ""
	}
	sentence := fmt.Sprintf("Findings since the baseline: %d new, %d gone, %d known", counts.New, counts.Gone, counts.Known)
	if counts.Unconfirmed > 0 {
		sentence += fmt.Sprintf(", %d unconfirmed", counts.Unconfirmed)
	}
	return sentence + "."
}

// reportWarnings returns a sentence for each reason why a report is incomplete, and for each unused "allow" entry.
func reportWarnings(r *report.Report) []string {
	warnings := r.ReasonsIncomplete()
	unused := "This allow entry matched nothing: "
	if slices.ContainsFunc(r.Scenarios, func(s report.Scenario) bool { return len(s.ProbesOff) > 0 }) {
		unused = "This allow entry matched nothing, but may be for a probe that was not run: "
	}
	for _, rule := range r.UnusedAllow {
		entry := strings.Join(nonEmpty(rule.Gap, rule.Check, rule.Code, rule.Object), " ")
		if rule.Message != "" {
			entry += fmt.Sprintf(" %q", rule.Message)
		}
		warnings = append(warnings, unused+entry)
	}
	return warnings
}

// namesThatFit lists as many names as fit in width characters and counts the rest, as in "a, b +5". It always shows the first
// name, which it shortens if necessary, but never below minNameWidth. So the result can exceed a very small width.
func namesThatFit(names []string, width int) string {
	const minNameWidth = 8
	text := ""
	for n := 1; n <= len(names); n++ {
		list := terminal.CleanLine(strings.Join(names[:n], ", "))
		rest := ""
		if n < len(names) {
			rest = fmt.Sprintf(" +%d", len(names)-n)
		}
		if n > 1 && utf8.RuneCountInString(list+rest) > width {
			break
		}
		text = terminal.Truncate(list, max(width-len(rest), minNameWidth)) + rest
	}
	return text
}

func nonEmpty(texts ...string) []string {
	return slices.DeleteFunc(texts, func(text string) bool { return text == "" })
}

func firstLine(text string) string {
	first, _, _ := strings.Cut(text, "\n")
	return first
}
