package format

import (
	"bytes"
	"encoding/json"
	"encoding/xml"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/renderer/html"

	"github.com/lifecycle/lifecycle/internal/judge"
	"github.com/lifecycle/lifecycle/internal/report"
	"github.com/lifecycle/lifecycle/internal/report/compare"
	"github.com/lifecycle/lifecycle/internal/text/terminal"
	"github.com/lifecycle/lifecycle/pkg/record"
)

func TestGolden(t *testing.T) {
	for _, c := range []struct {
		file, format string
		report       *report.Report
	}{
		{"everything.txt", "text", everything()},
		{"everything.json", "json", everything()},
		{"everything.xml", "junit", everything()},
		{"everything.md", "markdown", everything()},
		{"everything-expanded.txt", "text", expanded(everything(), "all")},
		{"hundred.txt", "text", hundred()},
		{"compared.txt", "text", compared()},
		{"crowded.txt", "text", report.New(crowded())},
		{"matrix.txt", "text", matrix()},
		{"matrix.md", "markdown", matrix()},
	} {
		t.Run(c.file, func(t *testing.T) { golden(t, c.file, render(t, c.report, c.format)) })
	}
}

func TestTextInTwoHalvesIsTheWhole(t *testing.T) {
	r := report.New(shop())
	want := render(t, r, "text")
	var b bytes.Buffer
	must(t, WriteScenario(&b, r.Scenarios[0]))
	must(t, WriteSummary(&b, r))
	equal(t, want, b.String())
}

func TestTextFitsOneScreen(t *testing.T) {
	p := &printer{Screen: terminal.Screen{Width: 80}}
	p.printReport(report.New(crowded()))
	lines := strings.Split(p.String(), "\n")
	if len(lines) > 40 {
		t.Errorf("39 findings take %d lines", len(lines))
	}
	for _, line := range lines[1:] { // the headline is never wrapped
		if utf8.RuneCountInString(line) > 80 {
			t.Errorf("too wide: %s", line)
		}
	}
}

func TestWarningsMakeRoomForErrors(t *testing.T) {
	s := crowded()
	s.Findings = append([]judge.Finding{shop().Findings[0]}, s.Findings...)
	golden(t, "crowded-with-error.txt", render(t, report.New(s), "text"))
}

func TestColourAddsNothingButColour(t *testing.T) {
	plain, coloured := &printer{}, &printer{Screen: terminal.Screen{Colour: true}}
	plain.printReport(expanded(everything(), "all"))
	coloured.printReport(expanded(everything(), "all"))
	if !strings.Contains(coloured.String(), "\x1b[32m+    verbs") {
		t.Errorf("the added line is not green:\n%s", coloured)
	}
	equal(t, plain.String(), regexp.MustCompile("\x1b\\[[0-9;]*m").ReplaceAllString(coloured.String(), ""))
}

func TestAGroupNeverComesBeforeItsCause(t *testing.T) {
	about := func(check, name, message, causedBy string) judge.Finding {
		return judge.Finding{Check: check, Object: ref("Job", name), Message: message, CausedBy: causedBy}
	}
	s := judged(result("s", judge.Fail,
		about("rbac-denied", "a", "watch", ""), about("hook-log", "a", "error", "rbac-denied Job/a"),
		about("rbac-denied", "b", "list", ""), about("hook-log", "b", "error", "rbac-denied Job/b"),
		about("rbac-denied", "c", "watch", ""), about("hook-log", "c", "error", "rbac-denied Job/c"),
	), nil)
	var got []string
	for _, g := range groupFindings(findingsOf(&s)) {
		got = append(got, strings.TrimSpace(g.first().Check+" "+g.subject()+" "+g.qualifiers()))
	}
	equal(t, []string{
		"rbac-denied 2 Jobs", "hook-log 2 Jobs (follows from rbac-denied)",
		"rbac-denied Job/b", "hook-log Job/b (follows from rbac-denied Job/b)",
	}, got)
}

func TestNoFormatLetsTextActOnATerminalOrARunner(t *testing.T) {
	command := regexp.MustCompile(`(?m)^\s*::|##\[`)
	for i, format := range slices.Repeat(Names(), len(markedForms())) {
		out := render(t, markedForms()[i/len(Names())], format)
		control := strings.IndexFunc(out, func(r rune) bool { return r != '\n' && terminal.IsControl(r) })
		if control >= 0 || !utf8.ValidString(out) {
			t.Errorf("%s has a control character or a broken one, at %d", format, control)
		}
		if found := command.FindString(out); found != "" {
			t.Errorf("%s has the workflow command %q", format, found)
		}
		if !strings.Contains(out, "forged") {
			t.Errorf("%s dropped the text", format)
		}
	}
	// Wrapping may bring any word to the start of a line.
	for width := 10; width < 60; width++ {
		p := &printer{Screen: terminal.Screen{Width: width}}
		for _, r := range markedForms() {
			p.printReport(r)
		}
		if command.MatchString(p.String()) {
			t.Fatalf("a workflow command at width %d", width)
		}
	}
}

func TestJSONKeepsEveryValue(t *testing.T) {
	var r report.Report
	must(t, json.Unmarshal([]byte(render(t, marked(), "json")), &r))
	equal(t, strings.ToValidUTF8(markup, "\ufffd"), r.Scenarios[0].Findings[0].Message)
}

func TestMarkdownKeepsText(t *testing.T) {
	gfm := goldmark.New(goldmark.WithExtensions(extension.GFM), goldmark.WithRendererOptions(html.WithUnsafe()))
	ours := strings.Fields("h2 h3 h4 p strong pre code details summary ul li table thead tbody tr th td")
	var headings, rows []int
	for _, r := range markedForms() {
		var page bytes.Buffer
		must(t, gfm.Convert([]byte(render(t, r, "markdown")), &page))
		for _, tag := range regexp.MustCompile(`</?([^\s>]*)`).FindAllStringSubmatch(page.String(), -1) {
			if !slices.Contains(ours, tag[1]) {
				t.Errorf("the text made a <%s>", tag[1])
			}
		}
		headings = append(headings, strings.Count(page.String(), "<h3>")+strings.Count(page.String(), "<h4>"))
		rows = append(rows, strings.Count(page.String(), "<tr>"))
	}
	equal(t, []int{4, 1, 7}, headings)
	equal(t, []int{11, 0, 12}, rows)
}

func TestJUnitIsWellFormedAndAddsUp(t *testing.T) {
	interrupted := report.New(crowded())
	interrupted.Interrupted = true
	for name, c := range map[string]struct {
		report *report.Report
		want   [3]int
	}{
		"everything":  {everything(), [3]int{7, 2, 2}},
		"markup":      {marked(), [3]int{3, 2, 1}},
		"interrupted": {interrupted, [3]int{2, 0, 1}},
	} {
		t.Run(name, func(t *testing.T) {
			var doc struct {
				Tests    int        `xml:"tests,attr"`
				Failures int        `xml:"failures,attr"`
				Errors   int        `xml:"errors,attr"`
				Failed   []struct{} `xml:"testsuite>testcase>failure"`
				Erred    []struct{} `xml:"testsuite>testcase>error"`
			}
			must(t, xml.Unmarshal([]byte(render(t, c.report, "junit")), &doc))
			equal(t, c.want, [3]int{doc.Tests, doc.Failures, doc.Errors})
			equal(t, c.want, [3]int{doc.Tests, len(doc.Failed), len(doc.Erred)})
		})
	}
}

func TestGitHub(t *testing.T) {
	summary := filepath.Join(t.TempDir(), "summary.md")
	must(t, os.WriteFile(summary, []byte("earlier\n"), 0o666))
	env := map[string]string{"GITHUB_STEP_SUMMARY": summary}
	write := func(r *report.Report) string {
		var b bytes.Buffer
		must(t, WriteGitHub(&b, r, func(key string) string { return env[key] }))
		return b.String()
	}
	equal(t, "", write(everything()))

	env["GITHUB_ACTIONS"] = "true"
	golden(t, "annotations.txt", write(everything()))
	got, err := os.ReadFile(summary)
	must(t, err)
	equal(t, "earlier\n"+render(t, everything(), "markdown"), string(got))

	ours := regexp.MustCompile(`^::error title=[^:,]*(,file=[^:,]*)?(,line=\d+)?::\PC*\n$`)
	for line := range strings.Lines(write(marked())) {
		if !ours.MatchString(line) || strings.Contains(line, "##[") || strings.Contains(line, "} %0A") {
			t.Errorf("text got out of its command: %q", line)
		}
	}
}

func TestStepSummaryKeepsToItsLimit(t *testing.T) {
	got := markdownReport(everything(), 1800)
	if len(got) > 1800 || !strings.Contains(got, "left out") || !strings.Contains(got, "| typo |") {
		t.Errorf("%d bytes:\n%s", len(got), got)
	}
}

func TestUnknownFormat(t *testing.T) {
	wantError(t, Write(&bytes.Buffer{}, report.New(), "yaml"), `unknown format "yaml"`, "junit")
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("want an error with %q, got %v", part, err)
		}
	}
}

func TestGapsShareALineOnlyForTheSameLimitOfTheCluster(t *testing.T) {
	blocking := simulated("Deployment", "f")
	blocking.Blocking = true
	s := report.Scenario{Result: judge.Result{Gaps: []record.Gap{
		simulated("Deployment", "a"), simulated("CronJob", "a"), simulated("Deployment", "b"), blocking,
		{Kind: "log-incomplete", Object: ref("Job", "a"), Message: "Job/a lost its log."},
		{Kind: "log-incomplete", Object: ref("Job", "b"), Message: "Job/b logged too much."},
		simulated("Deployment", "c"), simulated("Deployment", "d"), simulated("Deployment", "e"),
	}}}
	equal(t, []string{
		"Deployment/a was simulated. Likewise Deployment/b, Deployment/c, Deployment/d and 1 more.",
		"CronJob/a was simulated.", "Deployment/f was simulated.", "Job/a lost its log.", "Job/b logged too much.",
	}, gapLines(&s))
}

func TestJSONCountsTheRepairs(t *testing.T) {
	s := shop()
	s.SetRepairs([]int{0, 1})
	var stored struct {
		Scenarios []struct {
			Repairable int
			Repairs    []int
		}
	}
	must(t, json.Unmarshal([]byte(render(t, report.New(s), "json")), &stored))
	equal(t, 2, stored.Scenarios[0].Repairable)
	equal(t, []int{0, 1}, stored.Scenarios[0].Repairs)
}

func TestAnExcusedScenarioGetsNoAnnotations(t *testing.T) {
	r := report.New(shop())
	compare.WithBaseline(r, report.New(shop()), true)
	equal(t, "", annotations(r))
}
