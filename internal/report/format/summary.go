package format

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/lifecycle/lifecycle/internal/report"
	"github.com/lifecycle/lifecycle/internal/text/prose"
	"github.com/lifecycle/lifecycle/internal/text/terminal"
)

// These limits keep the summary of many scenarios on one screen.
const (
	// pipeHeight is the assumed height of the screen on which a CI log is read.
	pipeHeight    = 40
	maxTitleRunes = 40
	// maxCheckListRunes limits a list of checks that takes the place of a title.
	maxCheckListRunes = 30
	maxGridRows       = 6
	maxReportWarnings = 4
)

// detailLevel says how much is printed below the row of a topic.
type detailLevel int

const (
	rowOnly         detailLevel = iota
	withDescription             // the message and the scenarios
	withExample                 // the evidence and the fix of the first finding
	inFull                      // every finding of every scenario
)

// printSummary prints the table of topics, followed by the totals.
func (p *printer) printSummary(r *report.Report) {
	if topics := topicsOf(r); len(topics) > 0 {
		const fixedLines = 4 // the table's heading, the hint about --expand, a blank line and the shell's prompt
		totalsHeight := p.measure(func(scratch *printer) { scratch.printTotals(r) })
		spareLines := cmp.Or(p.Height, pipeHeight) - fixedLines - totalsHeight - len(topics)
		p.printTopics(r, topics, spareLines)
	}
	p.printTotals(r)
}

func (p *printer) printTotals(r *report.Report) {
	showAll := slices.Contains(r.Expand, expandAll)
	if grid := r.Grid(); grid != nil {
		p.printGrid(r, grid, showAll)
		p.blankLine()
	}
	warnings := reportWarnings(r)
	if !showAll {
		warnings = limitLines(warnings, maxReportWarnings)
	}
	for _, warning := range warnings {
		p.wrapped(0, 2, terminal.Yellow, warning)
	}
	p.line(0, p.Paint(VerdictStyle(r.Verdict()), tally(r)))
	p.wrapped(0, 2, terminal.Bold, changesSentence(r))
	p.wrapped(0, 2, terminal.Cyan, repairsSentence(r))
	p.wrapped(0, 2, terminal.Dim, totalCoverageSentence(r))
	p.wrapped(0, 2, terminal.Dim, probesSentence(r))
}

// printTopics prints a row for every topic, and fills spareLines with details of the most urgent ones.
func (p *printer) printTopics(r *report.Report, topics []*topic, spareLines int) {
	table := [][]cell{{{}, {}, {terminal.Dim, "findings"}, {terminal.Dim, "auto-fix"}}}
	for _, t := range topics {
		table = append(table, topicCells(t))
	}
	rows, tableWidth := p.alignTable(table)
	layout := topicLayout{namesWidth: p.listWidth() - tableWidth, severalPlatforms: r.Grid() != nil}
	levels := chooseDetailLevels(r, topics, spareLines, func(t *topic, level detailLevel) int {
		return p.measure(func(scratch *printer) { scratch.printTopicDetails(t, level, layout) })
	})

	p.line(0, append(rows[0], p.Paint(terminal.Dim, "scenarios"))...)
	for i, t := range topics {
		names := layout.scenariosCell(t)
		p.line(0, append(rows[i+1], p.Paint(terminal.Plain, names))...)
		p.printTopicDetails(t, levels[i], layout)
	}
	if slices.Min(levels) < inFull {
		p.wrapped(0, 2, terminal.Dim, "--expand opens rows: give it a check, a word of the first column, or all.")
	}
	if !strings.HasSuffix(p.String(), "\n\n") {
		p.blankLine()
	}
}

func topicCells(t *topic) []cell {
	labelStyle := severityStyle(t.category.colour())
	if t.category == goneFindings {
		labelStyle = terminal.Green
	}
	return []cell{
		{labelStyle, t.category.label()},
		{terminal.Bold, terminal.Truncate(t.heading(maxCheckListRunes), maxTitleRunes)},
		{terminal.Plain, fmt.Sprintf("%8s", t.findingCount())},
		{terminal.Cyan, t.fixable()},
	}
}

// chooseDetailLevels returns a detail level for each topic. It raises the urgent topics by one level at a time,
// in their order, and stops at the first that no longer fits in spareLines.
// A topic that --expand selects is always shown in full, and does not count against spareLines.
func chooseDetailLevels(r *report.Report, topics []*topic, spareLines int, height func(*topic, detailLevel) int) []detailLevel {
	levels := make([]detailLevel, len(topics))
	for i, t := range topics {
		if isExpanded(r, t) {
			levels[i] = inFull
		}
	}
	for level := withDescription; level <= inFull; level++ {
		for i, t := range topics {
			if !t.category.isUrgent() || levels[i] >= level {
				continue
			}
			spareLines -= height(t, level) - height(t, levels[i])
			if spareLines < 0 {
				return levels
			}
			levels[i] = level
		}
	}
	return levels
}

// topicLayout holds what the details of a topic depend on, besides the topic.
type topicLayout struct {
	// namesWidth is the width of the table's last column, which names scenarios.
	namesWidth       int
	severalPlatforms bool
}

// scenariosCell names a topic's scenarios. If the column is too narrow for names, it gives their number.
func (l topicLayout) scenariosCell(t *topic) string {
	const minNamesWidth = 16
	names := t.scenarioNames()
	if l.namesWidth < minNamesWidth && len(names) > 1 {
		return strconv.Itoa(len(names))
	}
	return namesThatFit(names, l.namesWidth)
}

// printTopicDetails prints what goes below the row of a topic.
func (p *printer) printTopicDetails(t *topic, level detailLevel, layout topicLayout) {
	const indent = 2
	if level == rowOnly {
		return
	}
	names := t.scenarioNames()
	rowNamesAll := layout.scenariosCell(t) == strings.Join(names, ", ")
	if level < inFull && !rowNamesAll {
		p.line(indent, p.Paint(terminal.Dim, "in "+namesThatFit(names, p.listWidth()-indent-len("in "))))
	}
	if level == withDescription {
		p.wrapped(indent, indent, terminal.Plain, t.briefDescription())
		return
	}
	entries := t.distinctEntries()
	if level == withExample {
		entries = entries[:1]
	}
	for _, entry := range entries {
		p.line(indent, p.Paint(terminal.Bold, entry.scenario.Name), p.Paint(terminal.Dim, entry.platformNote(layout.severalPlatforms)))
		p.printTopicEntry(indent+2, entry.topicEntry, level == withExample)
	}
	p.blankLine()
}

// printTopicEntry prints an entry's sentences and findings. With asExample, it prints only the first group, and tersely.
func (p *printer) printTopicEntry(indent int, entry *topicEntry, asExample bool) {
	for _, sentence := range entry.sentences {
		if entry.scenario.Error != "" {
			p.verbatim(indent, terminal.Plain, sentence)
		} else {
			p.wrapped(indent, indent+2, terminal.Plain, sentence)
		}
	}
	p.wrapped(indent, indent+2, terminal.Cyan, entry.next)
	for _, g := range groupFindings(entry.findings) {
		p.printGroup(indent, g, asExample)
		if asExample {
			return
		}
	}
}

// printGrid prints the verdict of each scenario on each platform.
// If there are many scenarios and showAll is false, it prints only a few whose verdicts differ between platforms.
func (p *printer) printGrid(r *report.Report, grid *report.Grid, showAll bool) {
	clusters := []cell{{terminal.Dim, "cluster"}}
	kubernetesVersions := []cell{{terminal.Dim, "Kubernetes"}}
	helmVersions := []cell{{terminal.Dim, "Helm"}}
	for _, platform := range grid.Columns {
		clusters = append(clusters, cell{terminal.Bold, platform.Cluster})
		kubernetesVersions = append(kubernetesVersions, cell{terminal.Bold, platform.Kubernetes})
		helmVersions = append(helmVersions, cell{terminal.Bold, platform.Helm})
	}

	showAll = showAll || len(grid.Rows) <= maxGridRows
	var shown [][]cell
	hiddenThatDiffer := 0
	for _, row := range grid.Rows {
		verdicts := verdictCells(r, row)
		differs := slices.ContainsFunc(verdicts, func(c cell) bool { return c != verdicts[0] })
		switch {
		case showAll, differs && len(shown) < maxGridRows:
			shown = append(shown, append([]cell{{terminal.Plain, row.Name}}, verdicts...))
		case differs:
			hiddenThatDiffer++
		}
	}

	lines, _ := p.alignTable(append([][]cell{clusters, kubernetesVersions, helmVersions}, shown...))
	for _, line := range lines {
		p.line(0, line...)
	}
	if hidden := len(grid.Rows) - len(shown); hidden > 0 {
		const notice = "Not shown: %s, %d with a verdict that depends on the version."
		p.wrapped(0, 2, terminal.Dim, fmt.Sprintf(notice, prose.Count(hidden, "scenario"), hiddenThatDiffer))
	}
}

func verdictCells(r *report.Report, row report.GridRow) []cell {
	var cells []cell
	for _, i := range row.Cells {
		if i == report.NoRun {
			cells = append(cells, cell{terminal.Dim, notRun})
			continue
		}
		s := &r.Scenarios[i]
		cells = append(cells, cell{VerdictStyle(s.Verdict), outcomeWord(s)})
	}
	return cells
}
