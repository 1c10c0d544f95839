package format

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/lifecycle/lifecycle/internal/judge"
	"github.com/lifecycle/lifecycle/internal/report"
	"github.com/lifecycle/lifecycle/internal/text/terminal"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// maxStepSummaryBytes is the size above which GitHub drops the whole summary of a step.
const maxStepSummaryBytes = 1 << 20

// WriteGitHub writes to w the workflow commands that annotate templates, and appends the Markdown report
// to the step summary. Outside GitHub Actions it does nothing.
func WriteGitHub(w io.Writer, r *report.Report, getenv func(string) string) error {
	if getenv("GITHUB_ACTIONS") != "true" {
		return nil
	}
	if _, err := io.WriteString(w, annotations(r)); err != nil {
		return err
	}
	summaryPath := getenv("GITHUB_STEP_SUMMARY")
	if summaryPath == "" {
		return nil
	}
	if err := appendStepSummary(summaryPath, r); err != nil {
		return fmt.Errorf("cannot write the step summary: %w", err)
	}
	return nil
}

func appendStepSummary(path string, r *report.Report) (err error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o666)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	before, err := file.Stat()
	if err != nil {
		return err
	}
	_, err = file.WriteString(markdownReport(r, maxStepSummaryBytes-int(before.Size())))
	if err != nil {
		_ = file.Truncate(before.Size()) // Half a report could be mistaken for a pass.
	}
	return err
}

// annotations returns a workflow command for each problem of the run and for each open alert.
func annotations(r *report.Report) string {
	var commands strings.Builder
	for _, reason := range r.ReasonsIncomplete() {
		commands.WriteString(annotation(judge.Error, record.Source{}, "lifecycle", reason))
	}
	for i := range r.Scenarios {
		s := &r.Scenarios[i]
		reasons := cmp.Or(s.Error, strings.Join(s.Reasons, "\n"))
		if reasons != "" && s.Verdict != judge.Skipped {
			commands.WriteString(annotation(judge.Error, scenarioLocation(s), s.Name+": "+outcomeWord(s), reasons))
		}
	}
	// GitHub shows only ten annotations of each level for a step. So new alerts come first,
	// and those that need no action are left out.
	var newAlerts, knownAlerts []*alert
	for _, a := range alertsOf(r) {
		switch {
		case a.isNew():
			newAlerts = append(newAlerts, a)
		case report.IsOpen(a.Finding) && !a.scenario.IsExcusedByBaseline():
			knownAlerts = append(knownAlerts, a)
		}
	}
	for _, a := range append(newAlerts, knownAlerts...) {
		commands.WriteString(annotation(a.Severity, a.location(), a.scenario.Name+": "+a.Check, a.fullText()))
	}
	return commands.String()
}

// These escape the message and the properties of a workflow command.
var (
	messageEscaper  = strings.NewReplacer("%", "%25", "\n", "%0A")
	propertyEscaper = strings.NewReplacer("%", "%25", ":", "%3A", ",", "%2C")
)

// annotation returns a line such as "::error title=shop,file=job.yaml,line=4::message".
func annotation(severity judge.Severity, at record.Source, title, message string) string {
	command := "error"
	if severity == judge.Warning {
		command = "warning"
	}
	properties := "title=" + propertyEscaper.Replace(terminal.CleanLine(title))
	if at.File != "" {
		properties += ",file=" + propertyEscaper.Replace(terminal.CleanLine(at.File))
	}
	if at.Line > 0 {
		properties += fmt.Sprintf(",line=%d", at.Line)
	}
	return "::" + command + " " + properties + "::" + messageEscaper.Replace(terminal.Clean(message)) + "\n"
}
