package report

import (
	"cmp"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/lifecycle/lifecycle/internal/text/terminal"
)

// page gathers text for one screen. All that goes into it passes through Screen.Paint.
type page struct {
	terminal.Screen
	strings.Builder
}

// writePage lays a subject out for w's screen, and writes it in one piece.
func writePage[T any](w io.Writer, layOut func(*page, T), subject T) error {
	p := &page{Screen: terminal.Detect(w)}
	layOut(p, subject)
	_, err := io.WriteString(w, p.String())
	return err
}

type cell struct {
	style terminal.Style
	text  string
}

// aligned paints a table's cells and pads them to their columns. It also returns the width that a row takes.
func (p *page) aligned(rows [][]cell) (painted [][]string, width int) {
	widths := map[int]int{}
	for _, row := range rows {
		for c := range row {
			row[c].text = terminal.CleanLine(row[c].text)
			widths[c] = max(widths[c], utf8.RuneCountInString(row[c].text))
		}
	}
	painted = make([][]string, len(rows))
	for i, row := range rows {
		for c, cell := range row {
			painted[i] = append(painted[i], p.Paint(cell.style, cell.text)+strings.Repeat(" ", widths[c]-utf8.RuneCountInString(cell.text)))
		}
	}
	for _, w := range widths {
		width += w + len(gutter)
	}
	return painted, width
}

const gutter = "  "

// row writes one line of painted parts.
func (p *page) row(indent int, parts ...string) {
	p.WriteString(strings.TrimRight(strings.Repeat(" ", indent)+strings.Join(parts, gutter), " ") + "\n")
}

// verbatim writes lines that must not be wrapped, such as a log's.
func (p *page) verbatim(indent int, style terminal.Style, text string) {
	for line := range strings.Lines(text) {
		p.row(indent, p.Paint(style, terminal.Truncate(strings.TrimRight(line, "\r\n"), maxLineRunes)))
	}
}

// prose wraps text on a terminal. In a pipe a sentence stays on one line, where grep finds it.
func (p *page) prose(indent, hanging int, style terminal.Style, text string) {
	width := p.wrapWidth()
	for paragraph := range strings.Lines(text) {
		line := ""
		for i, word := range strings.Split(strings.TrimRight(paragraph, "\r\n"), " ") {
			switch {
			case i == 0:
				line = word
			case width > 0 && indent+utf8.RuneCountInString(line+" "+word) > width:
				p.verbatim(indent, style, line)
				line, indent = word, hanging
			default:
				line += " " + word
			}
		}
		p.verbatim(indent, style, line)
		indent = hanging
	}
}

func (p *page) wrapWidth() int { return min(p.Width, maxWidth) }

// lineWidth is what a list may fill, in a pipe too.
func (p *page) lineWidth() int { return cmp.Or(p.wrapWidth(), maxWidth) }
