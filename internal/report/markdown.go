package report

import (
	"fmt"
	"io"
	"math"
	"regexp"
	"strings"

	"github.com/lifecycle/lifecycle/internal/ordered"
	"github.com/lifecycle/lifecycle/internal/prose"
	"github.com/lifecycle/lifecycle/internal/terminal"
	"github.com/lifecycle/lifecycle/pkg/assert"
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
	for _, remark := range r.remarks() {
		parts = append(parts, mdText(remark)+"\n\n")
	}
	if g := r.grid(); g != nil {
		parts = append(parts, r.markdownGrid(g))
	} else if len(r.Scenarios) > 1 {
		parts = append(parts, r.markdownList())
	}
	for i := range r.Scenarios {
		s := &r.Scenarios[i]
		if len(r.Scenarios) == 1 || len(s.Findings)+len(s.Unchecked)+len(s.Reasons) > 0 || s.Error != "" {
			parts = append(parts, s.markdown())
		}
	}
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
			mdText(s.Name), emoji(s.Verdict) + " " + mdText(s.headline()), mdText(terminal.Cut(s.gist(), 120)), fmt.Sprintf("%.1fs", s.Seconds),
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
			paragraph(mdFolded(prose.Count(len(members), "object"), members))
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
	}
	if unchecked := ordered.Without(s.Unchecked, s.Reasons); len(unchecked) > 0 {
		paragraph(mdFolded(fmt.Sprintf("%d unchecked", len(unchecked)), unchecked))
	}
	return b.String()
}

func emoji(v assert.Verdict) string {
	return map[assert.Verdict]string{assert.Pass: "✅", assert.Fail: "❌", assert.Inconclusive: "⚠️", assert.Skipped: "⏭️"}[v]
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
	return mdListStart.ReplaceAllString(mdEscaper.Replace(strings.TrimSpace(terminal.Line(text))), `$1\$2`)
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
	b.WriteString("<details><summary>" + summary + "</summary>\n\n")
	for _, item := range items {
		b.WriteString("- " + mdText(item) + "\n")
	}
	return b.String() + "\n</details>"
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
