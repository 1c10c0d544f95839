package format

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/lifecycle/lifecycle/internal/judge"
	"github.com/lifecycle/lifecycle/internal/report"
	"github.com/lifecycle/lifecycle/internal/report/compare"
	"github.com/lifecycle/lifecycle/internal/text/terminal"
	"github.com/lifecycle/lifecycle/pkg/record"
)

func rowsOf(r *report.Report) []string {
	var rows []string
	for _, t := range topicsOf(r) {
		rows = append(rows, fmt.Sprintf("%s|%s|%d|%s|%s",
			t.category.label(), t.heading(80), t.count(), t.fixable(), strings.Join(t.scenarioNames(), " ")))
	}
	return rows
}

// hundredOnTwoHelms merges two runs of a hundred charts. Nine verdicts depend on the version.
func hundredOnTwoHelms() *report.Report {
	older, newer := hundred(), hundred()
	for i := range older.Scenarios {
		older.Scenarios[i].Helm = "3.19.0"
		newer.Scenarios[i].Helm = "4.2.0"
		if i < 9 {
			newer.Scenarios[i].Verdict = judge.Inconclusive
		}
	}
	return compare.Merge(older, newer)
}

func TestAHundredChartsFitOneScreen(t *testing.T) {
	for name, c := range map[string]struct {
		report *report.Report
		screen terminal.Screen
	}{
		"small":  {hundred(), terminal.Screen{Width: 80, Height: 24}},
		"tall":   {hundred(), terminal.Screen{Width: 80, Height: 60}},
		"matrix": {hundredOnTwoHelms(), terminal.Screen{Width: 120, Height: 40}},
	} {
		p := &printer{Screen: c.screen}
		p.printReport(c.report)
		lines := strings.Split(p.String(), "\n")
		if len(lines) > c.screen.Height {
			t.Errorf("%s: %d lines:\n%s", name, len(lines), p)
		}
		for _, line := range lines {
			if utf8.RuneCountInString(line) > c.screen.Width {
				t.Errorf("%s: too wide: %s", name, line)
			}
		}
		for _, topic := range topicsOf(c.report) {
			if !strings.Contains(p.String(), topic.title) {
				t.Errorf("%s: %s is left out", name, topic.title)
			}
		}
	}
}

func TestExpandOpensOnlyWhatItNames(t *testing.T) {
	for _, format := range []string{"text", "markdown"} {
		for word, want := range map[string]int{"error": 0, "keep-policy": 0, "namespace-missing": 78, "warning": 78, "all": 78} {
			if got := strings.Count(render(t, expanded(hundred(), word), format), "proof of part-0"); got != want {
				t.Errorf("%s with %s has the warning's proof %d times, want %d", format, word, got, want)
			}
		}
	}
}

func TestAFewFaultsComeWithTheirFixes(t *testing.T) {
	got := render(t, report.New(shop(), crowded()), "text")
	for _, want := range []string{"+    verbs: [get, list, delete, watch]", "follows from rbac-denied"} {
		if !strings.Contains(got, want) {
			t.Errorf("%q is not in:\n%s", want, got)
		}
	}
}

func TestAConsequenceFoldsUnderItsCauseUnlessItIsWorse(t *testing.T) {
	chain := func(name string, cause judge.Severity) report.Scenario {
		effect := sample(judge.Error, "hook-log", "errors", "a")
		effect.CausedBy = "rbac-denied Job/a"
		s := judged(result(name, judge.Fail, sample(cause, "rbac-denied", "missing-rule", "a"), effect), nil)
		s.FailOn = judge.Error
		return s
	}
	a, b, c := chain("a", judge.Error), chain("b", judge.Error), chain("c", judge.Warning)
	a.SetRepairs([]int{0, 1})
	want := []string{"error|rbac-denied missing-rule|2|1|a b", "error|hook-log errors|1|none|c", "warning|rbac-denied|1|none|c"}
	equal(t, want, rowsOf(report.New(c, a, b)))
}

func TestAWarningThatFailsIsNotFolded(t *testing.T) {
	strict := judged(result("strict", judge.Fail, sample(judge.Warning, "long-name", "collides", "a")), nil)
	strict.FailOn = judge.Warning
	equal(t, "failing warning|long-name collides|1|none|strict", rowsOf(report.New(crowded(), strict))[0])
}

func TestNamesAreMeasuredInCharacters(t *testing.T) {
	const want = "größe, übung"
	if got := namesThatFit([]string{"größe", "übung"}, utf8.RuneCountInString(want)); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestNoRowOfTheSummaryBeginsWithIt(t *testing.T) {
	for line := range strings.Lines(render(t, hundred(), "text")) {
		if strings.HasPrefix(strings.TrimSpace(line), "It ") {
			t.Errorf("nothing says what this is about: %s", line)
		}
	}
}

func TestAnInconclusiveOrInvalidResultEndsWithWhatToDoNext(t *testing.T) {
	blocked := result("blocked", judge.Inconclusive)
	blocked.Gaps = []record.Gap{{Kind: "hook-not-run", Message: "Job/cleanup was simulated.", Blocking: true}}
	blocked.Unchecked = []string{blocked.Gaps[0].Message}
	blocked.Reasons = blocked.Unchecked
	for want, s := range map[string]report.Scenario{
		"gap: hook-not-run, reason: WHY": judged(blocked, nil),
		"Next: Correct that":             report.Invalid("typo", errors.New("unknown key")),
		"Next: Run it again":             report.NotRun("offline", "The registry cannot be reached.", "Run it again."),
	} {
		var text strings.Builder
		must(t, WriteScenario(&text, s))
		lines := strings.Split(strings.TrimSpace(text.String()), "\n")
		if last := lines[len(lines)-1]; !strings.Contains(last, want) {
			t.Errorf("%s ends with %q, want %q", s.Name, last, want)
		}
		for _, format := range []string{"text", "markdown", "html"} {
			if got := render(t, report.New(s, shop()), format); !strings.Contains(got, want) {
				t.Errorf("the %s summary lacks %q", format, want)
			}
		}
	}
}

func TestAPassSaysWhichProbesWereNotRun(t *testing.T) {
	passed := func(name string, off ...record.Probe) report.Scenario {
		// The slow-delete probe can run although nobody asked for it.
		recording := &record.Recording{ProbesOff: off, Probes: []*record.Recording{{Probe: record.ProbeSlowDelete}}}
		return judged(result(name, judge.Pass), recording)
	}
	some := passed("a", record.ProbeUpgrade, record.ProbeRetry, record.ProbeSlowDelete)
	equal(t, "Probes not run: upgrade, retry. Add --probes all to run them.", probesSentence(report.New(some, shop())))
	equal(t, "Probes not run in some scenarios: upgrade, retry. Add --probes all to run them.",
		probesSentence(report.New(some, passed("b"))))
	equal(t, "", probesSentence(report.New(passed("b"))))

	some.UnusedAllow = []record.Rule{{Check: "reinstall"}}
	equal(t, "This allow entry matched nothing, but may be for a probe that was not run: reinstall",
		reportWarnings(report.New(some))[0])
}
