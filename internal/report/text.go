package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/lifecycle/lifecycle/internal/terminal"
	"github.com/lifecycle/lifecycle/pkg/assert"
	"github.com/lifecycle/lifecycle/pkg/record"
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

// WriteScenario writes one scenario's part of the text format.
func WriteScenario(w io.Writer, s Scenario) error { return writePage(w, (*page).scenario, &s) }

// WriteSummary writes the closing part of the text format.
func (r *Report) WriteSummary(w io.Writer) error { return writePage(w, (*page).summary, r) }

func (p *page) report(r *Report) {
	for i := range r.Scenarios {
		p.scenario(&r.Scenarios[i])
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
	hasErrors := slices.ContainsFunc(s.Findings, func(f assert.Finding) bool { return open(f) && f.Severity == assert.Error })
	for _, g := range s.groups() {
		p.group(g, g.minor() || hasErrors && g.first().Severity == assert.Warning)
		p.row(0)
	}
	if unchecked := slices.DeleteFunc(slices.Clone(s.Gaps), func(g record.Gap) bool { return slices.Contains(s.Reasons, g.Message) }); len(unchecked) > 0 {
		for _, line := range atMost(foldAlike(unchecked), maxUnchecked) {
			p.prose(2, 4, terminal.Dim, "unchecked: "+line)
		}
		p.row(0)
	}
}

// group writes findings. A terse group leaves the screen to graver ones.
func (p *page) group(g *group, terse bool) {
	f := g.first()
	indent := 2
	if g.cause != "" {
		indent = 4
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
		p.verbatim(indent, terminal.Dim, terminal.Cut(line, maxEvidenceRunes))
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
	if g.same(func(f assert.Finding) string { return place(f.Source) }) {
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
	width := cmp.Or(p.wrapWidth(), maxWidth) - indent - len(" and 999 more")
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

func (p *page) summary(r *Report) {
	if g := r.grid(); g != nil {
		p.grid(r, g)
		p.row(0)
	} else if len(r.Scenarios) > 1 {
		p.failures(r)
	}
	for _, remark := range r.remarks() {
		p.prose(0, 2, terminal.Yellow, remark)
	}
	p.row(0, p.Paint(VerdictStyle(r.Verdict()), r.tally()))
	if sentence := r.repairable(); sentence != "" {
		p.prose(0, 2, terminal.Cyan, sentence)
	}
}

// failures repeats what went wrong, since it may have scrolled away.
func (p *page) failures(r *Report) {
	var table [][]cell
	for i := range r.Scenarios {
		if s := &r.Scenarios[i]; s.Verdict == assert.Fail || s.Verdict == assert.Inconclusive {
			table = append(table, []cell{
				{VerdictStyle(s.Verdict), strings.ToUpper(s.word())}, {terminal.Plain, s.Name}, {terminal.Dim, terminal.Cut(s.gist(), 80)},
			})
		}
	}
	p.table(table)
}

func (p *page) grid(r *Report, g *grid) {
	table := [][]cell{{{terminal.Dim, "cluster"}}, {{terminal.Dim, "Kubernetes"}}, {{terminal.Dim, "Helm"}}}
	for _, column := range g.columns {
		for i, part := range []string{column.cluster, column.kubernetes, column.helm} {
			table[i] = append(table[i], cell{terminal.Bold, part})
		}
	}
	for _, row := range g.rows {
		cells := []cell{{terminal.Plain, row.Name}}
		for _, i := range row.Cells {
			if i < 0 {
				cells = append(cells, cell{terminal.Dim, notRun})
			} else {
				cells = append(cells, cell{VerdictStyle(r.Scenarios[i].Verdict), r.Scenarios[i].word()})
			}
		}
		table = append(table, cells)
	}
	p.table(table)
}

// notRun fills a cell of the grid that no report has.
const notRun = "not run"

// atMost cuts a list down to limit lines, the last of which counts the rest.
func atMost(lines []string, limit int) []string {
	if len(lines) <= limit {
		return lines
	}
	return append(lines[:limit-1:limit-1], fmt.Sprintf("and %d more, in the JSON report", len(lines)-limit+1))
}

func severityStyle(f assert.Finding) terminal.Style {
	switch {
	case f.Allowed != "" || f.Severity == assert.Note:
		return terminal.Dim
	case f.Severity == assert.Warning:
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
func VerdictStyle(v assert.Verdict) terminal.Style {
	switch v {
	case assert.Pass:
		return terminal.Bold + ";" + terminal.Green
	case assert.Fail:
		return terminal.Bold + ";" + terminal.Red
	case assert.Inconclusive:
		return terminal.Bold + ";" + terminal.Yellow
	default:
		return terminal.Dim
	}
}
