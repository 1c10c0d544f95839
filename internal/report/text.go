package report

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/lifecycle/lifecycle/internal/judge"
	"github.com/lifecycle/lifecycle/internal/text/terminal"
)

// The limits that keep a scenario on one screen. The JSON and HTML reports have none.
const (
	maxWidth     = 120
	maxMembers   = 15 // objects of a group that get a line each
	maxNameLines = 3  // lines of names for a terse group
	maxEvidence  = 8
	maxUnchecked = 6

	maxEvidenceRunes = 300
	maxLineRunes     = 1000
)

func (r *Report) writeText(w io.Writer) error { return writePage(w, (*page).report, r) }

// WriteScenario writes what the text format says of a scenario that ran alone, up to the summary.
func WriteScenario(w io.Writer, s Scenario) error { return writePage(w, (*page).scenario, &s) }

// WriteSummary writes the closing part of the text format.
func (r *Report) WriteSummary(w io.Writer) error { return writePage(w, (*page).summary, r) }

func (p *page) report(r *Report) {
	if len(r.Scenarios) == 1 {
		p.scenario(&r.Scenarios[0])
	}
	p.summary(r)
}

func (p *page) scenario(s *Scenario) {
	head := []string{p.Paint(VerdictStyle(s.Verdict), s.headline()), p.Paint(terminal.Bold, s.Name)}
	if on := s.platform().String(); on != "" {
		head = append(head, p.Paint(terminal.Dim, "("+on+")"))
	}
	if s.Seconds > 0 {
		head = append(head, p.Paint(terminal.Dim, fmt.Sprintf("%.1fs", s.Seconds)))
	}
	p.row(0, head...)
	p.verbatim(2, terminal.Plain, s.Error)
	for _, reason := range s.Reasons {
		p.prose(2, 4, terminal.Plain, reason)
	}
	p.row(0)
	hasErrors := slices.ContainsFunc(s.Findings, func(f judge.Finding) bool { return open(f) && f.Severity == judge.Error })
	for _, g := range s.groups() {
		p.group(2, g, g.minor() || hasErrors && g.first().Severity == judge.Warning)
		p.row(0)
	}
	if unchecked := s.unchecked(); len(unchecked) > 0 {
		for _, line := range atMost(foldAlike(unchecked), maxUnchecked) {
			p.prose(2, 4, terminal.Dim, "unchecked: "+line)
		}
		p.row(0)
	}
}

// group writes findings. A terse group leaves the screen to graver ones.
func (p *page) group(indent int, g *group, terse bool) {
	f := g.first()
	if g.cause != "" {
		indent += 2
	}
	head := []string{p.Paint(severityStyle(f), string(f.Severity)), p.Paint(terminal.Bold, f.Check), p.Paint(terminal.Plain, g.subject())}
	head = append(head, p.Paint(terminal.Dim, g.allTags()))
	p.row(indent, head...)
	indent += 2
	p.prose(indent, indent, terminal.Plain, f.Message)
	if len(g.findings) > 1 {
		p.members(indent+2, g, terse)
	}
	// What nobody is asked to act on needs no fix, and little proof.
	if f.Allowed != "" || g.minor() && len(g.findings) > 1 {
		return
	}
	p.verbatim(indent, terminal.Plain, g.example())
	for _, line := range atMost(f.Evidence, maxEvidence) {
		p.verbatim(indent, terminal.Dim, terminal.Truncate(line, maxEvidenceRunes))
	}
	if g.minor() {
		return
	}
	advice, edit := fix(f)
	if advice != "" {
		p.prose(indent, indent+2, terminal.Cyan, "fix: "+advice)
	}
	for _, line := range edit {
		p.verbatim(indent+2, editStyle(line), line)
	}
}

// members lists a group's objects, each with the place of its fix if it needs one.
func (p *page) members(indent int, g *group, terse bool) {
	if terse {
		p.names(indent, g, maxNameLines)
		return
	}
	if g.same(func(f judge.Finding) string { return place(f.Source) }) {
		p.names(indent, g, maxMembers)
		return
	}
	shown := g.findings
	if len(shown) > maxMembers {
		shown = shown[:maxMembers-1]
	}
	width := 0
	for _, f := range shown {
		width = max(width, utf8.RuneCountInString(f.Object.String()))
	}
	for _, f := range shown {
		p.row(indent, p.Paint(terminal.Plain, fmt.Sprintf("%-*s", width, f.Object)), p.Paint(terminal.Dim, place(f.Source)))
	}
	if more := len(g.findings) - len(shown); more > 0 {
		p.row(indent, fmt.Sprintf("and %d more", more))
	}
}

// names lists a group's objects run together on at most limit lines.
func (p *page) names(indent int, g *group, limit int) {
	width := p.lineWidth() - indent - len(" and 999 more")
	oneKind := g.oneKind()
	var lines []string
	for i, f := range g.findings {
		name := f.Object.String()
		if oneKind {
			name = f.Object.Name
		}
		if i < len(g.findings)-1 {
			name += ","
		}
		last := len(lines) - 1
		if last >= 0 && len(lines[last])+1+len(name) <= width {
			lines[last] += " " + name
		} else if len(lines) < limit {
			lines = append(lines, name)
		} else {
			lines[last] += fmt.Sprintf(" and %d more", len(g.findings)-i)
			break
		}
	}
	p.verbatim(indent, terminal.Plain, strings.Join(lines, "\n"))
}

// atMost cuts a list down to limit lines, the last of which counts the rest.
func atMost(lines []string, limit int) []string {
	if len(lines) <= limit {
		return lines
	}
	return append(lines[:limit-1:limit-1], fmt.Sprintf("and %d more, in the JSON report", len(lines)-limit+1))
}

func severityStyle(f judge.Finding) terminal.Style {
	switch {
	case f.Allowed != "" || f.Severity == judge.Note:
		return terminal.Dim
	case f.Severity == judge.Warning:
		return terminal.Yellow
	default:
		return terminal.Red
	}
}

func editStyle(line string) terminal.Style {
	switch {
	case strings.HasPrefix(line, "- "):
		return terminal.Red
	case strings.HasPrefix(line, "+ "):
		return terminal.Green
	default:
		return terminal.Plain
	}
}

// VerdictStyle returns the style in which a verdict is printed.
func VerdictStyle(v judge.Verdict) terminal.Style {
	switch v {
	case judge.Pass:
		return terminal.Bold + ";" + terminal.Green
	case judge.Fail:
		return terminal.Bold + ";" + terminal.Red
	case judge.Inconclusive:
		return terminal.Bold + ";" + terminal.Yellow
	default:
		return terminal.Dim
	}
}
