package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/lifecycle/lifecycle/internal/judge"
	"github.com/lifecycle/lifecycle/internal/text/prose"
	"github.com/lifecycle/lifecycle/internal/text/terminal"
)

// The limits that keep the summary of many scenarios on one screen.
const (
	pipeHeight    = 40 // the screen on which a log is taken to be read
	maxTitleRunes = 40
	maxGridRows   = 6
	maxRemarks    = 4
)

// depth is how much of a topic shows below its row.
type depth int

const (
	folded    depth = iota
	described       // its message and its scenarios
	sampled         // the proof and the fix of its first finding
	whole
)

// summary ends a report. For several scenarios it is all of it.
func (p *page) summary(r *Report) {
	if topics := r.topics(); len(topics) > 0 {
		const frame = 4 // the table's heading, its hint, a blank line, and the prompt
		p.topics(r, topics, cmp.Or(p.Height, pipeHeight)-frame-p.height(func(p *page) { p.closing(r) }))
	}
	p.closing(r)
}

func (p *page) closing(r *Report) {
	all := slices.Contains(r.Expand, expandAll)
	if g := r.grid(); g != nil {
		p.grid(r, g, all)
		p.row(0)
	}
	remarks := r.remarks()
	if !all {
		remarks = atMost(remarks, maxRemarks)
	}
	for _, remark := range remarks {
		p.prose(0, 2, terminal.Yellow, remark)
	}
	p.row(0, p.Paint(VerdictStyle(r.Verdict()), r.tally()))
	p.prose(0, 2, terminal.Bold, r.changes())
	p.prose(0, 2, terminal.Cyan, r.repairable())
}

// topics writes a row for each topic, however many there are, and spends what is left of room on the worst.
func (p *page) topics(r *Report, topics []*topic, room int) {
	table := [][]cell{{{}, {}, {terminal.Dim, "found"}, {terminal.Dim, "fixable"}}}
	for _, t := range topics {
		style := severityStyle(judge.Finding{Severity: t.tone})
		if t.label == "gone" {
			style = terminal.Green
		}
		table = append(table, []cell{
			{style, t.label}, {terminal.Bold, terminal.Truncate(t.heading(maxTitleRunes-10), maxTitleRunes)},
			{terminal.Plain, fmt.Sprintf("%5d", t.found())}, {terminal.Cyan, t.fixable()},
		})
	}
	rows, used := p.aligned(table)
	rest := p.lineWidth() - used
	matrix := r.grid() != nil
	below := func(p *page, t *topic, d depth) { p.topic(t, d, matrix, some(t.names(), rest)) }
	depths := deepen(r, topics, room-len(topics), func(t *topic, d depth) int {
		return p.height(func(p *page) { below(p, t, d) })
	})

	p.row(0, append(rows[0], p.Paint(terminal.Dim, "in"))...)
	for i, t := range topics {
		p.row(0, append(rows[i+1], p.Paint(terminal.Plain, some(t.names(), rest)))...)
		below(p, t, depths[i])
	}
	if slices.Min(depths) < whole {
		p.prose(0, 2, terminal.Dim, "--expand opens rows: give it a check, a word of the first column, or all.")
	}
	if !strings.HasSuffix(p.String(), "\n\n") {
		p.row(0)
	}
}

// deepen opens the leading topics a step at a time, the worst first, until a step would pass
// room. What the reader asked for is whole, and takes none of it.
func deepen(r *Report, topics []*topic, room int, height func(*topic, depth) int) []depth {
	depths := make([]depth, len(topics))
	for i, t := range topics {
		if r.expands(t) {
			depths[i] = whole
		}
	}
	for d := described; d <= whole; d++ {
		for i, t := range topics {
			if !t.leads || depths[i] >= d {
				continue
			}
			if room -= height(t, d) - height(t, depths[i]); room < 0 {
				return depths
			}
			depths[i] = d
		}
	}
	return depths
}

// topic writes what goes below a row, which has named some of its scenarios.
func (p *page) topic(t *topic, d depth, matrix bool, named string) {
	const indent = 2
	if d == folded {
		return
	}
	if names := t.names(); d < whole && named != strings.Join(names, ", ") {
		p.row(indent, p.Paint(terminal.Dim, "in "+some(names, p.lineWidth()-indent-len("in "))))
	}
	if d == described {
		p.prose(indent, indent, terminal.Plain, prose.Brief(t.gist()))
		return
	}
	for _, part := range t.distinct(matrix) {
		p.row(indent, p.Paint(terminal.Bold, part.Name), p.Paint(terminal.Dim, part.on))
		for _, sentence := range part.sentences {
			if part.Error != "" {
				p.verbatim(indent+2, terminal.Plain, sentence)
			} else {
				p.prose(indent+2, indent+4, terminal.Plain, sentence)
			}
		}
		groups := part.groupsOf(part.findings)
		if d == sampled {
			groups = groups[:min(len(groups), 1)]
		}
		for _, g := range groups {
			p.group(indent+2, g, d == sampled)
		}
		if d == sampled {
			break
		}
	}
	p.row(0)
}

// height is the number of a screen's lines that layOut would take.
func (p *page) height(layOut func(*page)) int {
	trial := &page{Screen: terminal.Screen{Width: p.Width}}
	layOut(trial)
	lines := 0
	for line := range strings.Lines(trial.String()) {
		lines += 1 + max(utf8.RuneCountInString(line)-2, 0)/cmp.Or(p.Width, maxWidth)
	}
	return lines
}

// grid writes the verdict on each version. Of many scenarios, it shows those whose verdicts differ.
func (p *page) grid(r *Report, g *grid, all bool) {
	table := [][]cell{{{terminal.Dim, "cluster"}}, {{terminal.Dim, "Kubernetes"}}, {{terminal.Dim, "Helm"}}}
	for _, column := range g.columns {
		for i, part := range []string{column.cluster, column.kubernetes, column.helm} {
			table[i] = append(table[i], cell{terminal.Bold, part})
		}
	}
	all = all || len(g.rows) <= maxGridRows
	shown, differing := 0, 0
	for _, row := range g.rows {
		cells := []cell{{terminal.Plain, row.Name}}
		for _, i := range row.Cells {
			if i < 0 {
				cells = append(cells, cell{terminal.Dim, notRun})
			} else {
				cells = append(cells, cell{VerdictStyle(r.Scenarios[i].Verdict), r.Scenarios[i].word()})
			}
		}
		differs := slices.ContainsFunc(cells[1:], func(c cell) bool { return c != cells[1] })
		if all || differs && shown < maxGridRows {
			table = append(table, cells)
			shown++
		} else if differs {
			differing++
		}
	}
	rows, _ := p.aligned(table)
	for _, row := range rows {
		p.row(0, row...)
	}
	if left := len(g.rows) - shown; left > 0 {
		p.prose(0, 2, terminal.Dim, fmt.Sprintf("Not shown: %s, %d with a verdict that depends on the version.", prose.Count(left, "scenario"), differing))
	}
}

// notRun fills a cell of the grid that no report has.
const notRun = "not run"
