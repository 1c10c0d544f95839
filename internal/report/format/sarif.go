package format

import (
	"cmp"
	"io"
	"net/url"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/owenrumney/go-sarif/v3/pkg/report/v210/sarif"

	"github.com/lifecycle/lifecycle/internal/judge"
	"github.com/lifecycle/lifecycle/internal/report"
	"github.com/lifecycle/lifecycle/internal/sys/ordered"
	"github.com/lifecycle/lifecycle/internal/text/terminal"
	"github.com/lifecycle/lifecycle/pkg/record"
)

const (
	homepage    = "https://github.com/lifecycle/lifecycle"
	sarifSchema = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
	// fingerprintName has a version, as SARIF recommends. It must change if alertKey.fingerprint does.
	fingerprintName = "lifecycle/v2"
	// gitHubFingerprintName is the only one that GitHub reads. Without it, the findings of a check on one line are one alert.
	gitHubFingerprintName = "primaryLocationLineHash"
)

// writeSARIF writes a rule for each check and a result for each alert.
//
// Each value comes from a constructor of the sarif package, because the zero values of its types are not SARIF's defaults.
func writeSARIF(w io.Writer, r *report.Report) error {
	driver := sarif.NewToolComponent().WithName("lifecycle").WithInformationURI(homepage)
	for _, check := range judge.Checks() {
		driver.AddRule(sarifRule(check))
	}
	run := sarif.NewRun().WithTool(sarif.NewTool().WithDriver(driver)).AddInvocation(sarifInvocation(r))
	for _, a := range alertsOf(r) {
		run.Results = append(run.Results, sarifResult(a))
	}
	log := sarif.NewReport()
	log.Schema = sarifSchema
	log.Runs = append(log.Runs, run)
	return terminal.WriteJSON(w, log)
}

func sarifRule(check *judge.Check) *sarif.ReportingDescriptor {
	firstParagraph, _, _ := strings.Cut(strings.TrimSpace(check.Doc), "\n\n")
	return sarif.NewReportingDescriptor().
		WithID(check.Name).
		WithShortDescription(sarif.NewMultiformatMessageString().WithText(check.Summary)).
		WithFullDescription(sarif.NewMultiformatMessageString().WithText(firstParagraph)).
		WithHelp(sarif.NewMultiformatMessageString().WithText(check.Doc).WithMarkdown(check.Doc))
}

// sarifInvocation says whether every scenario could be judged, and lists what the run could not do or see.
func sarifInvocation(r *report.Report) *sarif.Invocation {
	invocation := sarif.NewInvocation()
	notify := func(level judge.Severity, prefix string, texts ...string) {
		for _, text := range texts {
			notification := sarif.NewNotification().WithLevel(string(level)).WithMessage(sarifMessage(prefix + text))
			invocation.AddToolExecutionNotification(notification)
		}
	}
	successful := len(r.ReasonsIncomplete()) == 0
	notify(judge.Error, "", r.ReasonsIncomplete()...)
	for i := range r.Scenarios {
		s := &r.Scenarios[i]
		if s.Error != "" || s.Verdict == judge.Inconclusive {
			successful = false
		}
		prefix := s.Name + ": " + outcomeWord(s) + ": "
		switch {
		case s.Error != "":
			notify(judge.Error, prefix, s.Error)
		case s.Verdict == judge.Skipped:
			notify(judge.Note, prefix, s.Reasons...)
		default:
			notify(judge.Error, prefix, s.Reasons...)
		}
		notify(judge.Note, s.Name+": ", nonEmpty(coverageSentence(s))...)
		notify(judge.Note, s.Name+": unchecked: ", ordered.Without(s.Unchecked, s.Reasons)...)
	}
	return invocation.WithExecutionSuccessful(successful)
}

func sarifResult(a *alert) *sarif.Result {
	fingerprint := a.key.fingerprint()
	properties := sarif.NewPropertyBag()
	properties.Add("scenarios", a.scenarioNames)
	result := sarif.NewResult().
		WithRuleID(a.Check).
		WithLevel(string(a.Severity)).
		WithMessage(sarifMessage(a.fullText())).
		WithPartialFingerprints(map[string]string{fingerprintName: fingerprint, gitHubFingerprintName: fingerprint}).
		WithProperties(properties).
		AddLocation(sarifLocation(a.finding))
	if fix := sarifFix(a.finding); fix != nil {
		result.AddFixe(fix)
	}
	if a.Allowed != "" || a.Expected {
		reason := cmp.Or(a.Allowed, "The scenario expects it.")
		result.AddSuppression(sarif.NewSuppression().WithKind("external").WithJustification(reason))
		// Not every viewer honours a suppression, but none blocks a merge because of a note.
		result.Level = string(judge.Note)
	}
	return result
}

func sarifLocation(f finding) *sarif.Location {
	source := relativeSource(f)
	physical := sarif.NewPhysicalLocation().
		WithArtifactLocation(sarifArtifact(source.File)).
		WithRegion(sarif.NewRegion().WithStartLine(max(source.Line, 1)))
	logical := sarif.NewLogicalLocation().WithName(f.Object.String()).WithKind("resource")
	return sarif.NewLocation().WithPhysicalLocation(physical).AddLogicalLocation(logical)
}

var unsafeInFolderName = regexp.MustCompile(`[^\w-]+`)

// relativeSource returns a relative path for every finding, because GitHub refuses a whole report if one result lacks it.
func relativeSource(f finding) record.Source {
	s := f.scenario
	source := f.location()
	if source.File == "" && s.Dir != "" {
		source.File = pathInRepository(s, mainFile(s))
	}
	if source.File != "" && !path.IsAbs(source.File) && !filepath.IsAbs(source.File) {
		return source
	}
	// The chart is remote or outside the repository, so its folder gets an invented name that is the same in every run.
	folder := s.Name
	if s.Recording != nil {
		folder = cmp.Or(s.Recording.Release.Chart, folder)
	}
	folder = cmp.Or(unsafeInFolderName.ReplaceAllString(folder, "-"), "chart")
	return record.Source{File: path.Join(folder, cmp.Or(f.Source.File, mainFile(s))), Line: f.Source.Line}
}

// mainFile returns the file that stands for a whole release: Chart.yaml, or the first file of plain manifests.
func mainFile(s *report.Scenario) string {
	const chartFile = "Chart.yaml"
	if s.Recording == nil || s.Recording.Release.Chart != "" || len(s.Recording.Release.Manifests) == 0 {
		return chartFile
	}
	return cmp.Or(s.Recording.Release.Manifests[0].Source.File, chartFile)
}

func sarifArtifact(file string) *sarif.ArtifactLocation {
	uri := url.URL{Path: file}
	if path.IsAbs(file) {
		uri.Scheme = "file"
	}
	return sarif.NewArtifactLocation().WithURI(uri.String())
}

// sarifEscaper escapes what has a meaning in SARIF's plain messages: [links](…) and placeholders such as {0}.
var sarifEscaper = strings.NewReplacer("](", `]\(`, "{", "{{", "}", "}}")

func sarifMessage(text string) *sarif.Message {
	return sarif.NewMessage().WithText(sarifEscaper.Replace(terminal.Clean(text)))
}
