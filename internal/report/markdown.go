package report

import (
	"fmt"
	"io"
	"math"
	"regexp"
	"strings"

	"github.com/lifecycle/lifecycle/internal/judge"
	"github.com/lifecycle/lifecycle/internal/sys/ordered"
	"github.com/lifecycle/lifecycle/internal/text/prose"
	"github.com/lifecycle/lifecycle/internal/text/terminal"
)

func (r *Report) writeMarkdown(w io.Writer) error {
	_, err := io.WriteString(w, r.markdown(math.MaxInt))
	return err
}

// markdown leaves out the parts that would take it past limit bytes, and says so.
func (r *Report) markdown(limit int) string {
	const cutNotice = "Some of the report is left out here for its size. All of it is in `report.md`.\n"
	head := fmt.Sprintf("## %s %s\n\n", emoji(r.Verdict()), r.tally())
	parts := []string{}
	for _, sentence := range append(r.remarks(), r.changes(), r.repairable()) {
		if sentence != "" {
			parts = append(parts, mdText(sentence)+"\n\n")
		}
	}
	if len(r.Scenarios) == 1 {
		parts = append(parts, r.Scenarios[0].markdown())
	}
	parts = append(parts, r.markdownSummary()...)
	var b strings.Builder
	b.WriteString(head)
	notice := ""
	for _, part := range parts {
		if b.Len()+len(part) > limit-len(cutNotice) {
			notice = cutNotice
			continue
		}
		b.WriteString(part)
	}
	return b.String() + notice
}

// markdownSummary is the table of topics. Below it, each folded, are the scenarios and the proof of the worst topics.
func (r *Report) markdownSummary() []string {
	const namesWidth = 60
	var parts, proofs []string
	g := r.grid()
	rows := [][]string{{"", "What", "Found", "Fixable", "In"}}
	for _, t := range r.topics() {
		title := mdText(t.heading(namesWidth))
		if t.leads {
			title = "**" + title + "**"
		}
		rows = append(rows, []string{t.label, title, fmt.Sprint(t.found()), t.fixable(), mdText(some(t.names(), namesWidth))})
		if t.leads || r.expands(t) {
			proofs = append(proofs, t.markdown(g != nil, r.expands(t)))
		}
	}
	if len(rows) > 1 {
		parts = append(parts, mdTable(rows))
	}
	if g != nil {
		parts = append(parts, mdDetails("Each scenario on each version", r.markdownGrid(g), len(g.rows) <= maxGridRows))
	} else if r.several() {
		parts = append(parts, mdDetails("Each scenario", r.markdownList(), false))
	}
	return append(parts, proofs...)
}

func (t *topic) markdown(matrix, unfolded bool) string {
	var b strings.Builder
	for _, part := range t.distinct(matrix) {
		b.WriteString("#### " + mdText(part.Name+" "+part.on) + "\n\n")
		if len(part.sentences) > 0 {
			b.WriteString(mdBlock("text", strings.Join(part.sentences, "\n")) + "\n\n")
		}
		for _, g := range part.groupsOf(part.findings) {
			b.WriteString(g.markdown())
		}
	}
	// Markdown's escapes mean nothing in a summary element, so only what needs none goes there.
	return mdDetails(t.label+": "+notInACheck.ReplaceAllString(t.heading(maxTitleRunes), "?"), b.String(), unfolded)
}

var notInACheck = regexp.MustCompile(`[^a-z0-9 ,+-]`)

func (r *Report) markdownGrid(g *grid) string {
	rows := [][]string{{"Scenario"}}
	for _, column := range g.columns {
		rows[0] = append(rows[0], mdText(column.String()))
	}
	for _, row := range g.rows {
		cells := []string{mdText(row.Name)}
		for _, i := range row.Cells {
			if i < 0 {
				cells = append(cells, notRun)
			} else {
				cells = append(cells, emoji(r.Scenarios[i].Verdict)+" "+r.Scenarios[i].word())
			}
		}
		rows = append(rows, cells)
	}
	return mdTable(rows)
}

func (r *Report) markdownList() string {
	rows := [][]string{{"Scenario", "Verdict", "Why", "Time"}}
	for i := range r.Scenarios {
		s := &r.Scenarios[i]
		rows = append(rows, []string{
			mdText(s.Name), emoji(s.Verdict) + " " + mdText(s.headline()), mdText(terminal.Truncate(s.gist(), 120)), fmt.Sprintf("%.1fs", s.Seconds),
		})
	}
	return mdTable(rows)
}

func (s *Scenario) markdown() string {
	var b strings.Builder
	paragraph := func(text string) { b.WriteString(text + "\n\n") }
	paragraph("### " + emoji(s.Verdict) + " " + mdText(s.headline()+": "+s.Name))
	if on := s.platform().String(); on != "" {
		paragraph(mdText(fmt.Sprintf("%s, %.1fs", on, s.Seconds)))
	}
	if s.Error != "" {
		paragraph(mdBlock("text", s.Error))
	}
	for _, reason := range s.Reasons {
		paragraph(mdText(reason))
	}
	for _, g := range s.groups() {
		b.WriteString(g.markdown())
	}
	if unchecked := ordered.Without(s.Unchecked, s.Reasons); len(unchecked) > 0 {
		b.WriteString(mdFolded(fmt.Sprintf("%d unchecked", len(unchecked)), unchecked))
	}
	return b.String()
}

func (g *group) markdown() string {
	var b strings.Builder
	paragraph := func(text string) { b.WriteString(text + "\n\n") }
	f := g.first()
	head := "**" + mdText(string(f.Severity)+" "+f.Check) + "** " + mdText(g.subject())
	if tags := g.allTags(); tags != "" {
		head += " " + mdText(tags)
	}
	paragraph(head)
	paragraph(mdText(f.Message))
	if len(g.findings) > 1 {
		var members []string
		for _, f := range g.findings {
			members = append(members, strings.TrimSpace(f.Object.String()+" "+place(f.Source)))
		}
		b.WriteString(mdFolded(prose.Count(len(members), "object"), members))
	}
	if example := g.example(); example != "" {
		paragraph(mdText(example))
	}
	if len(f.Evidence) > 0 {
		paragraph(mdBlock("text", strings.Join(f.Evidence, "\n")))
	}
	advice, edit := fix(f)
	if advice != "" {
		paragraph("Fix: " + mdText(advice))
	}
	if len(edit) > 0 {
		paragraph(mdBlock("diff", strings.Join(edit, "\n")))
	}
	return b.String()
}

func emoji(v judge.Verdict) string {
	return map[judge.Verdict]string{judge.Pass: "✅", judge.Fail: "❌", judge.Inconclusive: "⚠️", judge.Skipped: "⏭️"}[v]
}

var (
	// A zero-width space after "@" and "#" keeps a pull request comment from mentioning anyone or anything.
	mdEscaper = strings.NewReplacer(
		`\`, `\\`, "`", "\\`", "*", `\*`, "_", `\_`, "[", `\[`, "]", `\]`, "|", `\|`, "~", `\~`, "$", `\$`,
		"<", "&lt;", ">", "&gt;", "&", "&amp;", "@", "@&#8203;", "#", `\#&#8203;`, "://", "&#8203;:&#8203;//", "www.", "www&#8203;.",
	)
	mdListStart = regexp.MustCompile(`^(\d*)([-+=.)])`)
	backticks   = regexp.MustCompile("`+")
)

// mdText returns text as one line that renders as it stands.
func mdText(text string) string {
	return mdListStart.ReplaceAllString(mdEscaper.Replace(strings.TrimSpace(terminal.CleanLine(text))), `$1\$2`)
}

// mdBlock returns a code block whose fence is longer than any in the text.
func mdBlock(language, text string) string {
	fence := "```"
	for _, run := range backticks.FindAllString(text, -1) {
		if len(run) >= len(fence) {
			fence = run + "`"
		}
	}
	return fence + language + "\n" + terminal.Clean(text) + "\n" + fence
}

func mdFolded(summary string, items []string) string {
	var b strings.Builder
	for _, item := range items {
		b.WriteString("- " + mdText(item) + "\n")
	}
	return mdDetails(summary, b.String()+"\n", false)
}

// mdDetails folds Markdown that ends in a blank line. The summary must be our own text.
func mdDetails(summary, body string, unfolded bool) string {
	tag := "<details>"
	if unfolded {
		tag = "<details open>"
	}
	return tag + "<summary>" + summary + "</summary>\n\n" + body + "</details>\n\n"
}

// mdTable takes escaped cells, the first row of which is the heading.
func mdTable(rows [][]string) string {
	var b strings.Builder
	for i, row := range rows {
		b.WriteString("| " + strings.Join(row, " | ") + " |\n")
		if i == 0 {
			b.WriteString(strings.Repeat("|---", len(row)) + "|\n")
		}
	}
	return b.String() + "\n"
}
