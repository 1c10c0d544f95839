package report

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/lifecycle/lifecycle/internal/judge"
	"github.com/lifecycle/lifecycle/internal/text/terminal"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// maxStepSummary is the size above which GitHub drops a step's summary whole.
const maxStepSummary = 1 << 20

// WriteGitHub writes workflow commands that annotate the templates, and adds the
// Markdown report to the step summary. Outside GitHub Actions it does nothing.
func (r *Report) WriteGitHub(annotations io.Writer, getenv func(string) string) error {
	if getenv("GITHUB_ACTIONS") != "true" {
		return nil
	}
	if _, err := io.WriteString(annotations, r.annotations()); err != nil {
		return err
	}
	name := getenv("GITHUB_STEP_SUMMARY")
	if name == "" {
		return nil
	}
	if err := r.appendMarkdown(name); err != nil {
		return fmt.Errorf("cannot write the step summary: %w", err)
	}
	return nil
}

func (r *Report) appendMarkdown(name string) (err error) {
	f, err := os.OpenFile(name, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o666)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, f.Close()) }()
	info, err := f.Stat()
	if err != nil {
		return err
	}
	if _, err = f.WriteString(r.markdown(maxStepSummary - int(info.Size()))); err != nil {
		_ = f.Truncate(info.Size()) // half a report could read as a pass
	}
	return err
}

func (r *Report) annotations() string {
	var b strings.Builder
	for _, gap := range r.gaps() {
		b.WriteString(annotation(judge.Error, record.Source{}, "lifecycle", gap))
	}
	for i := range r.Scenarios {
		s := &r.Scenarios[i]
		why := cmp.Or(s.Error, strings.Join(s.Reasons, "\n"))
		if why != "" && s.Verdict != judge.Skipped {
			b.WriteString(annotation(judge.Error, s.location(judge.Finding{}), s.Name+": "+s.word(), why))
		}
	}
	// GitHub shows only a step's first ten of a level, so notes and accepted findings are left out, and new ones lead.
	var fresh, known []*fault
	for _, fault := range r.faults() {
		if s := fault.scenario; s.isNew(fault.index) {
			fresh = append(fresh, fault)
		} else if open(fault.finding()) && !s.excused() {
			known = append(known, fault)
		}
	}
	for _, fault := range append(fresh, known...) {
		f, s := fault.finding(), fault.scenario
		b.WriteString(annotation(f.Severity, s.location(f), s.Name+": "+f.Check, s.fullText(fault.index)))
	}
	return b.String()
}

var (
	commandData     = strings.NewReplacer("%", "%25", "\n", "%0A")
	commandProperty = strings.NewReplacer("%", "%25", ":", "%3A", ",", "%2C")
)

func annotation(severity judge.Severity, at record.Source, title, message string) string {
	command := "error"
	if severity == judge.Warning {
		command = "warning"
	}
	properties := "title=" + commandProperty.Replace(terminal.CleanLine(title))
	if at.File != "" {
		properties += ",file=" + commandProperty.Replace(terminal.CleanLine(at.File))
	}
	if at.Line > 0 {
		properties += fmt.Sprintf(",line=%d", at.Line)
	}
	return "::" + command + " " + properties + "::" + commandData.Replace(terminal.Clean(message)) + "\n"
}
