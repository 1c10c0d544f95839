package format

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/lifecycle/lifecycle/internal/judge"
	"github.com/lifecycle/lifecycle/internal/report"
	"github.com/lifecycle/lifecycle/internal/text/terminal"
)

// These limits keep one scenario on one screen. The JSON and HTML reports have no such limits.
const (
	maxObjectLines      = 15 // for the objects of a group
	maxTerseObjectLines = 3  // for the objects of a group that is printed tersely
	maxEvidenceLines    = 8
	maxEvidenceRunes    = 300
	maxGapLines         = 6
)

// WriteScenario writes the text format for a run of one scenario, without the summary that ends it.
func WriteScenario(w io.Writer, s report.Scenario) error {
	return printTo(w, func(p *printer) { p.printScenario(&s) })
}

// WriteSummary writes the summary that ends the text format.
func WriteSummary(w io.Writer, r *report.Report) error {
	return printTo(w, func(p *printer) { p.printSummary(r) })
}

func writeText(w io.Writer, r *report.Report) error {
	return printTo(w, func(p *printer) { p.printReport(r) })
}

// printReport prints a single scenario in full. Several scenarios get only the summary.
func (p *printer) printReport(r *report.Report) {
	if len(r.Scenarios) == 1 {
		p.printScenario(&r.Scenarios[0])
	}
	p.printSummary(r)
}

func (p *printer) printScenario(s *report.Scenario) {
	heading := []string{p.Paint(VerdictStyle(s.Verdict), headline(s)), p.Paint(terminal.Bold, s.Name)}
	if platform := s.Platform().String(); platform != "" {
		heading = append(heading, p.Paint(terminal.Dim, "("+platform+")"))
	}
	if s.Seconds > 0 {
		heading = append(heading, p.Paint(terminal.Dim, fmt.Sprintf("%.1fs", s.Seconds)))
	}
	p.line(0, heading...)
	p.verbatim(2, terminal.Plain, s.Error)
	for _, reason := range s.Reasons {
		p.wrapped(2, 4, terminal.Plain, reason)
	}
	p.blankLine()

	hasErrors := slices.ContainsFunc(s.Findings, func(f judge.Finding) bool { return report.IsOpen(f) && f.Severity == judge.Error })
	for _, g := range groupFindings(findingsOf(s)) {
		terse := g.isInformational() || hasErrors && g.first().Severity == judge.Warning
		p.printGroup(2, g, terse)
		p.blankLine()
	}

	p.printCoverage(s)
	if gaps := gapLines(s); len(gaps) > 0 {
		for _, line := range limitLines(gaps, maxGapLines) {
			p.wrapped(2, 4, terminal.Dim, "unchecked: "+line)
		}
		p.blankLine()
	}
	if next := nextStep(s); next != "" {
		p.wrapped(2, 4, terminal.Cyan, next)
		p.blankLine()
	}
}

// printGroup prints a group of findings. With terse, it shortens the list of objects, so that more severe findings stay on the
// screen.
func (p *printer) printGroup(indent int, g *group, terse bool) {
	f := g.first()
	if g.cause() != "" {
		indent += 2
	}
	style := severityStyle(f.Severity)
	if f.Allowed != "" {
		style = terminal.Dim
	}
	p.line(indent,
		p.Paint(style, string(f.Severity)),
		p.Paint(terminal.Bold, f.Check),
		p.Paint(terminal.Plain, g.subject()),
		p.Paint(terminal.Dim, g.qualifiers()),
	)
	indent += 2
	p.wrapped(indent, indent, terminal.Plain, f.Message)
	if len(g.findings) > 1 {
		p.printObjects(indent+2, g, terse)
	}

	// Where nobody needs to act, the fix is left out. So is the evidence, except for a single note.
	if !g.isInformational() || f.Allowed == "" && len(g.findings) == 1 {
		p.printEvidence(indent, g)
	}
	if !g.isInformational() {
		p.printFix(indent, f)
	}
}

func (p *printer) printEvidence(indent int, g *group) {
	p.verbatim(indent, terminal.Plain, g.exampleHeading())
	for _, line := range limitLines(g.first().Evidence, maxEvidenceLines) {
		p.verbatim(indent, terminal.Dim, terminal.Truncate(line, maxEvidenceRunes))
	}
}

func (p *printer) printFix(indent int, f finding) {
	if advice := f.advice(); advice != "" {
		p.wrapped(indent, indent+2, terminal.Cyan, "fix: "+advice)
	}
	for _, line := range f.diff() {
		p.verbatim(indent+2, diffStyle(line), line)
	}
}

// printObjects lists the objects of a group. If their fixes are on different template lines, each object is printed on a line
// of its own, with its file and line number.
func (p *printer) printObjects(indent int, g *group, terse bool) {
	if terse {
		p.printObjectNames(indent, g, maxTerseObjectLines)
		return
	}
	if g.allShare(func(f finding) string { return fileAndLine(f.Source) }) {
		p.printObjectNames(indent, g, maxObjectLines)
		return
	}
	shown := g.findings
	if len(shown) > maxObjectLines {
		shown = shown[:maxObjectLines-1]
	}
	nameWidth := 0
	for _, f := range shown {
		nameWidth = max(nameWidth, utf8.RuneCountInString(f.Object.String()))
	}
	for _, f := range shown {
		paddedName := fmt.Sprintf("%-*s", nameWidth, f.Object)
		p.line(indent, p.Paint(terminal.Plain, paddedName), p.Paint(terminal.Dim, fileAndLine(f.Source)))
	}
	if more := len(g.findings) - len(shown); more > 0 {
		p.line(indent, fmt.Sprintf("and %d more", more))
	}
}

// printObjectNames lists the objects of a group, separated by commas, on at most maxLines lines.
func (p *printer) printObjectNames(indent int, g *group, maxLines int) {
	width := p.listWidth() - indent - len(" and 999 more")
	omitKind := g.hasOneKind()
	var lines []string
	for i, f := range g.findings {
		name := f.Object.String()
		if omitKind {
			name = f.Object.Name
		}
		if i < len(g.findings)-1 {
			name += ","
		}
		last := len(lines) - 1
		if last >= 0 && len(lines[last])+1+len(name) <= width {
			lines[last] += " " + name
			continue
		}
		if len(lines) == maxLines {
			lines[last] += fmt.Sprintf(" and %d more", len(g.findings)-i)
			break
		}
		lines = append(lines, name)
	}
	p.verbatim(indent, terminal.Plain, strings.Join(lines, "\n"))
}

// limitLines returns at most limit lines. If there are more, its last line says how many are left out.
func limitLines(lines []string, limit int) []string {
	if len(lines) <= limit {
		return lines
	}
	kept := slices.Clone(lines[:limit-1])
	return append(kept, fmt.Sprintf("and %d more, in the JSON report", len(lines)-len(kept)))
}
