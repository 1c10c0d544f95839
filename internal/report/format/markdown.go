package format

import (
	"fmt"
	"io"
	"math"
	"regexp"
	"strings"

	"github.com/lifecycle/lifecycle/internal/judge"
	"github.com/lifecycle/lifecycle/internal/report"
	"github.com/lifecycle/lifecycle/internal/sys/ordered"
	"github.com/lifecycle/lifecycle/internal/text/markdown"
	"github.com/lifecycle/lifecycle/internal/text/prose"
	"github.com/lifecycle/lifecycle/internal/text/terminal"
)

var verdictEmoji = map[judge.Verdict]string{judge.Pass: "✅", judge.Fail: "❌", judge.Inconclusive: "⚠️", judge.Skipped: "⏭️"}

func writeMarkdown(w io.Writer, r *report.Report) error {
	_, err := io.WriteString(w, markdownReport(r, math.MaxInt))
	return err
}

// markdownReport returns a report as Markdown. It leaves out each section that would exceed maxBytes, and says so.
func markdownReport(r *report.Report, maxBytes int) string {
	const cutNotice = "Some of the report is left out here for its size. All of it is in `report.md`.\n"
	var sections []string
	for _, sentence := range append(reportWarnings(r), totals(r)...) {
		sections = append(sections, markdown.Paragraph(sentence))
	}
	if len(r.Scenarios) == 1 {
		sections = append(sections, markdownScenario(&r.Scenarios[0]))
	}
	sections = append(sections, markdownSummary(r)...)

	var text strings.Builder
	text.WriteString("## " + verdictEmoji[r.Verdict()] + " " + tally(r) + "\n\n")
	ending := ""
	for _, section := range nonEmpty(sections...) {
		if text.Len()+len(section) > maxBytes-len(cutNotice) {
			ending = cutNotice
			continue
		}
		text.WriteString(section)
	}
	return text.String() + ending
}

// markdownSummary returns the table of topics, then the verdict of each scenario, and then the details of the urgent topics.
func markdownSummary(r *report.Report) []string {
	var sections []string
	topics := topicsOf(r)
	if len(topics) > 0 {
		sections = append(sections, markdownTopicTable(topics))
	}
	grid := r.Grid()
	switch {
	case grid != nil:
		isSmall := len(grid.Rows) <= maxGridRows
		sections = append(sections, markdown.Details("Each scenario on each version", markdownGrid(r, grid), isSmall))
	case len(r.Scenarios) > 1:
		sections = append(sections, markdown.Details("Each scenario", markdownScenarioTable(r), false))
	}
	for _, t := range topics {
		expanded := isExpanded(r, t)
		if expanded || t.category.isUrgent() {
			sections = append(sections, markdown.Details(markdownTopicSummary(t), markdownTopic(t, grid != nil), expanded))
		}
	}
	return sections
}

func markdownTopicTable(topics []*topic) string {
	const listWidth = 60
	rows := [][]string{{"", "What", "Findings", "Auto-fix", "Scenarios"}}
	for _, t := range topics {
		title := markdown.Escape(t.heading(listWidth))
		if t.category.isUrgent() {
			title = "**" + title + "**"
		}
		scenarios := markdown.Escape(namesThatFit(t.scenarioNames(), listWidth))
		rows = append(rows, []string{t.category.label(), title, t.findingCount(), t.fixable(), scenarios})
	}
	return markdown.Table(rows)
}

var unsafeInSummary = regexp.MustCompile(`[^a-z0-9 ,+-]`)

// markdownTopicSummary returns the text of a topic's <summary> element.
// Markdown's escapes do not work there, so each character that might need one is replaced.
func markdownTopicSummary(t *topic) string {
	return t.category.label() + ": " + unsafeInSummary.ReplaceAllString(t.heading(maxTitleRunes), "?")
}

func markdownTopic(t *topic, severalPlatforms bool) string {
	var text strings.Builder
	for _, entry := range t.distinctEntries() {
		text.WriteString("#### " + markdown.Escape(entry.scenario.Name+" "+entry.platformNote(severalPlatforms)) + "\n\n")
		text.WriteString(markdown.CodeBlock("text", entry.sentences...))
		text.WriteString(markdown.Paragraph(entry.next))
		for _, g := range groupFindings(entry.findings) {
			text.WriteString(markdownGroup(g))
		}
	}
	return text.String()
}

func markdownGrid(r *report.Report, grid *report.Grid) string {
	heading := []string{"Scenario"}
	for _, platform := range grid.Columns {
		heading = append(heading, markdown.Escape(platform.String()))
	}
	rows := [][]string{heading}
	for _, row := range grid.Rows {
		cells := []string{markdown.Escape(row.Name)}
		for _, i := range row.Cells {
			if i == report.NoRun {
				cells = append(cells, notRun)
				continue
			}
			s := &r.Scenarios[i]
			cells = append(cells, verdictEmoji[s.Verdict]+" "+outcomeWord(s))
		}
		rows = append(rows, cells)
	}
	return markdown.Table(rows)
}

func markdownScenarioTable(r *report.Report) string {
	const maxReasonRunes = 120
	rows := [][]string{{"Scenario", "Verdict", "Why", "Time"}}
	for i := range r.Scenarios {
		s := &r.Scenarios[i]
		rows = append(rows, []string{
			markdown.Escape(s.Name),
			verdictEmoji[s.Verdict] + " " + markdown.Escape(headline(s)),
			markdown.Escape(terminal.Truncate(shortReason(s), maxReasonRunes)),
			fmt.Sprintf("%.1fs", s.Seconds),
		})
	}
	return markdown.Table(rows)
}

func markdownScenario(s *report.Scenario) string {
	var text strings.Builder
	text.WriteString("### " + verdictEmoji[s.Verdict] + " " + markdown.Escape(headline(s)+": "+s.Name) + "\n\n")
	if platform := s.Platform().String(); platform != "" {
		text.WriteString(markdown.Paragraph(fmt.Sprintf("%s, %.1fs", platform, s.Seconds)))
	}
	text.WriteString(markdown.CodeBlock("text", s.Error))
	for _, reason := range s.Reasons {
		text.WriteString(markdown.Paragraph(reason))
	}
	for _, g := range groupFindings(findingsOf(s)) {
		text.WriteString(markdownGroup(g))
	}
	text.WriteString(markdown.Paragraph(coverageSentence(s)))
	if unchecked := ordered.Without(s.Unchecked, s.Reasons); len(unchecked) > 0 {
		text.WriteString(markdown.CollapsedList("Unchecked: "+prose.Count(len(unchecked), "gap"), unchecked))
	}
	text.WriteString(markdown.Paragraph(nextStep(s)))
	return text.String()
}

func markdownGroup(g *group) string {
	f := g.first()
	title := "**" + markdown.Escape(string(f.Severity)+" "+f.Check) + "**"
	heading := nonEmpty(title, markdown.Escape(g.subject()), markdown.Escape(g.qualifiers()))
	var text strings.Builder
	text.WriteString(strings.Join(heading, " ") + "\n\n")
	text.WriteString(markdown.Paragraph(f.Message))
	if len(g.findings) > 1 {
		var objects []string
		for _, member := range g.findings {
			objects = append(objects, member.Object.String()+" "+fileAndLine(member.Source))
		}
		text.WriteString(markdown.CollapsedList(prose.Count(len(objects), "object"), objects))
	}
	text.WriteString(markdown.Paragraph(g.exampleHeading()))
	text.WriteString(markdown.CodeBlock("text", f.Evidence...))
	if advice := f.advice(); advice != "" {
		text.WriteString(markdown.Paragraph("Fix: " + advice))
	}
	text.WriteString(markdown.CodeBlock("diff", f.diff()...))
	return text.String()
}
