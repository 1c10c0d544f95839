package report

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
	"time"
	"unicode/utf8"

	"github.com/owenrumney/go-sarif/v3/pkg/report/v210/sarif"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/renderer/html"

	"github.com/lifecycle/lifecycle/internal/judge"
	"github.com/lifecycle/lifecycle/internal/text/terminal"
	"github.com/lifecycle/lifecycle/pkg/record"
)

func TestGolden(t *testing.T) {
	for _, c := range []struct {
		file, format string
		report       *Report
	}{
		{"everything.txt", "text", everything()},
		{"everything.json", "json", everything()},
		{"everything.xml", "junit", everything()},
		{"everything.md", "markdown", everything()},
		{"everything-expanded.txt", "text", expanded(everything(), "all")},
		{"hundred.txt", "text", hundred()},
		{"compared.txt", "text", compared()},
		{"crowded.txt", "text", New(crowded())},
		{"matrix.txt", "text", matrix()},
		{"matrix.md", "markdown", matrix()},
	} {
		t.Run(c.file, func(t *testing.T) { golden(t, c.file, render(t, c.report, c.format)) })
	}
}

func TestTextInTwoHalvesIsTheWhole(t *testing.T) {
	r := New(shop())
	want := render(t, r, "text")
	var b bytes.Buffer
	must(t, WriteScenario(&b, r.Scenarios[0]))
	must(t, r.WriteSummary(&b))
	equal(t, want, b.String())
}

func TestTextFitsOneScreen(t *testing.T) {
	p := &page{Screen: terminal.Screen{Width: 80}}
	p.report(New(crowded()))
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
	s.Findings = append([]judge.Finding{denial()}, s.Findings...)
	golden(t, "crowded-with-error.txt", render(t, New(s), "text"))
}

func TestFoldAlike(t *testing.T) {
	s := judged(judge.Result{Unchecked: []string{
		"Job/a, a hook, ran.", "Job/a failed.", "Job/b, a hook, ran.", "No audit log.", "Pod/c, a hook, ran.", "Pod/d, a hook, ran.", "Pod/e, a hook, ran.",
	}}, nil)
	equal(t, []string{"Job/a, a hook, ran. Likewise Job/b, Pod/c, Pod/d and 1 more.", "Job/a failed.", "No audit log."}, foldAlike(s.Gaps))
}

func TestColourAddsNothingButColour(t *testing.T) {
	plain, coloured := &page{}, &page{Screen: terminal.Screen{Colour: true}}
	plain.report(expanded(everything(), "all"))
	coloured.report(expanded(everything(), "all"))
	if !strings.Contains(coloured.String(), "\x1b[32m+ verbs") {
		t.Errorf("the added line is not green:\n%s", coloured)
	}
	equal(t, plain.String(), regexp.MustCompile("\x1b\\[[0-9;]*m").ReplaceAllString(coloured.String(), ""))
}

func TestAGroupNeverComesBeforeItsCause(t *testing.T) {
	finding := func(check, name, message, causedBy string) judge.Finding {
		return judge.Finding{Check: check, Object: ref("Job", name), Message: message, CausedBy: causedBy}
	}
	s := judged(result("s", judge.Fail,
		finding("rbac-denied", "a", "watch", ""), finding("hook-log", "a", "error", "rbac-denied Job/a"),
		finding("rbac-denied", "b", "list", ""), finding("hook-log", "b", "error", "rbac-denied Job/b"),
		finding("rbac-denied", "c", "watch", ""), finding("hook-log", "c", "error", "rbac-denied Job/c"),
	), nil)
	var got []string
	for _, g := range s.groups() {
		got = append(got, strings.TrimSpace(g.first().Check+" "+g.subject()+" "+g.allTags()))
	}
	equal(t, []string{
		"rbac-denied 2 Jobs", "hook-log 2 Jobs (follows from rbac-denied)",
		"rbac-denied Job/b", "hook-log Job/b (follows from rbac-denied Job/b)",
	}, got)
}

func TestNoFormatLetsTextActOnATerminalOrARunner(t *testing.T) {
	command := regexp.MustCompile(`(?m)^\s*::|##\[`)
	for i, format := range slices.Repeat(Formats(), len(markedForms())) {
		out := render(t, markedForms()[i/len(Formats())], format)
		if i := strings.IndexFunc(out, func(r rune) bool { return r != '\n' && terminal.IsControl(r) }); i >= 0 || !utf8.ValidString(out) {
			t.Errorf("%s has a control character or a broken one, at %d", format, i)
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
		p := &page{Screen: terminal.Screen{Width: width}}
		for _, r := range markedForms() {
			p.report(r)
		}
		if command.MatchString(p.String()) {
			t.Fatalf("a workflow command at width %d", width)
		}
	}
}

func TestJSONKeepsEveryValue(t *testing.T) {
	r, err := readJSON(strings.NewReader(render(t, marked(), "json")))
	must(t, err)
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
	interrupted := New(crowded())
	interrupted.Interrupted = true
	for name, c := range map[string]struct {
		report *Report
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

// validSARIF checks a report's SARIF against the OASIS schema, which go-sarif embeds.
func validSARIF(t *testing.T, r *Report) *sarif.Run {
	t.Helper()
	data := []byte(render(t, r, "sarif"))
	// The schema is applied to the parsed log, so parsing must not drop an unknown key.
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	must(t, decoder.Decode(&sarif.Report{}))
	log, err := sarif.FromBytes(data)
	must(t, err)
	// The library would write these optional keys back empty, not with their defaults.
	run := log.Runs[0]
	run.Language, run.Tool.Driver.Language, run.NewlineSequences = "en", "en", []string{"\n"}
	must(t, log.Validate())
	return run
}

func TestSARIF(t *testing.T) {
	validSARIF(t, New())
	validSARIF(t, marked())
	run := validSARIF(t, everything())
	equal(t, len(judge.Checks()), len(run.Tool.Driver.Rules))
	equal(t, false, *run.Invocations[0].ExecutionSuccessful)
	at := run.Results[0].Locations[0].PhysicalLocation
	equal(t, "charts/shop/templates/cleanup.yaml", *at.ArtifactLocation.URI)
	equal(t, 21, *at.Region.StartLine)
	var levels []string
	for _, result := range run.Results {
		levels = append(levels, result.Level+strings.Repeat(" suppressed", len(result.Suppressions)))
	}
	equal(t, []string{"error", "error", "note suppressed", "note suppressed", "error"}, levels)

	run = validSARIF(t, New(crowded()))
	equal(t, "charts/operator/templates/part%200.yaml", *run.Results[0].Locations[0].PhysicalLocation.ArtifactLocation.URI)
	equal(t, 39, len(run.Results))
	equal(t, 2, len(validSARIF(t, matrix()).Results)) // once, not once for each version
}

func TestAFaultThatOneScenarioAllowsStaysOpenForAnother(t *testing.T) {
	allowed := denial()
	allowed.Allowed = "Known."
	faults := New(judged(result("shop", judge.Pass, allowed), nil), judged(result("shop", judge.Fail, denial()), nil)).faults()
	equal(t, 1, len(faults))
	equal(t, "", faults[0].finding().Allowed)
}

func TestGitHub(t *testing.T) {
	summary := filepath.Join(t.TempDir(), "summary.md")
	must(t, os.WriteFile(summary, []byte("earlier\n"), 0o666))
	env := map[string]string{"GITHUB_STEP_SUMMARY": summary}
	write := func(r *Report) string {
		var b bytes.Buffer
		must(t, r.WriteGitHub(&b, func(key string) string { return env[key] }))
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
	got := everything().markdown(1800)
	if len(got) > 1800 || !strings.Contains(got, "left out") || !strings.Contains(got, "| typo |") {
		t.Errorf("%d bytes:\n%s", len(got), got)
	}
}

func TestUnknownFormat(t *testing.T) {
	wantError(t, New().Write(&bytes.Buffer{}, "yaml"), `unknown format "yaml"`, "junit")
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("want an error with %q, got %v", part, err)
		}
	}
}

func TestAFixShowsItsEditsElsewhere(t *testing.T) {
	_, shown := fix(judge.Finding{Fix: "Allow both.\n+ - watch", Source: record.Source{File: "role.yaml", Line: 7}, Edits: []judge.Edit{
		{File: "role.yaml", Line: 7, New: []string{"  - watch"}},
		{File: "other.yaml", Line: 3, Old: []string{"  verbs: [get]"}, New: []string{"  verbs: [get, list]"}},
	}})
	equal(t, []string{"+ - watch", "other.yaml:3:", "-   verbs: [get]", "+   verbs: [get, list]"}, shown)
}

func TestAProbesFindingKeepsItsFingerprint(t *testing.T) {
	key := func(suffix string) string {
		lifecycle := func(namespace string, probe record.Probe) *record.Recording {
			return &record.Recording{
				Probe: probe, Release: record.Release{Name: "shop", Namespace: namespace}, RandomNamespaces: []string{namespace},
				Environment: record.Environment{Capabilities: record.Capabilities{Known: true}},
				Phases:      []record.Phase{{Name: record.PhaseUninstall}},
			}
		}
		rec, probe := lifecycle("test-"+suffix, ""), lifecycle("other-"+suffix, record.ProbeUpgrade)
		probe.Phases = append(probe.Phases, record.Phase{Name: record.PhaseUpgrade})
		probe.Objects = []record.Object{{Ref: ref("Secret", "other-"+suffix+"-key"), Party: record.PartyRelease, Created: record.Act{At: time.Unix(1, 0)}}}
		rec.Probes = []*record.Recording{probe}
		return New(Judged(judge.Judge(rec, judge.Error), nil)).faults()[0].key
	}
	equal(t, " leftover Secret/*-key 1", key("a1"))
	equal(t, key("a1"), key("b2"))
}
