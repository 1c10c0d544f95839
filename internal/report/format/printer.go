package format

import (
	"cmp"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/lifecycle/lifecycle/internal/text/terminal"
)

const (
	// maxWidth is the width at which text is wrapped, even on a wider terminal.
	maxWidth = 120
	// maxLineRunes is the length at which a line that is not wrapped is cut.
	maxLineRunes = 1000
	// columnGap separates the parts of a line.
	columnGap = "  "
)

// printer collects the text format for one terminal or pipe. Its zero value prints plain text, as for a pipe.
// Text from a report must pass through Paint, which escapes control characters.
type printer struct {
	terminal.Screen
	strings.Builder
}

// printTo calls print with a printer that suits w, and then writes the whole text to w at once.
func printTo(w io.Writer, print func(*printer)) error {
	p := &printer{Screen: terminal.Detect(w)}
	print(p)
	_, err := io.WriteString(w, p.String())
	return err
}

// line prints one line from parts that are already painted.
func (p *printer) line(indent int, parts ...string) {
	text := strings.Repeat(" ", indent) + strings.Join(parts, columnGap)
	p.WriteString(strings.TrimRight(text, " ") + "\n")
}

func (p *printer) blankLine() { p.WriteString("\n") }

// verbatim prints text that must not be wrapped, such as a log. It prints nothing for "".
func (p *printer) verbatim(indent int, style terminal.Style, text string) {
	for line := range strings.Lines(text) {
		line = terminal.Truncate(strings.TrimRight(line, "\r\n"), maxLineRunes)
		p.line(indent, p.Paint(style, line))
	}
}

// wrapped prints sentences, and indents each line after the first by laterIndent. It prints nothing for "".
// In a pipe it does not wrap, so that grep finds a whole sentence.
func (p *printer) wrapped(indent, laterIndent int, style terminal.Style, text string) {
	width := min(p.Width, maxWidth)
	for paragraph := range strings.Lines(text) {
		words := strings.Split(strings.TrimRight(paragraph, "\r\n"), " ")
		line := words[0]
		for _, word := range words[1:] {
			if width == 0 || indent+utf8.RuneCountInString(line+" "+word) <= width {
				line += " " + word
				continue
			}
			p.verbatim(indent, style, line)
			line = word
			indent = laterIndent
		}
		p.verbatim(indent, style, line)
		indent = laterIndent
	}
}

// listWidth returns the width that a list of names may fill. Unlike a sentence, a list is limited in a pipe too.
func (p *printer) listWidth() int { return cmp.Or(min(p.Width, maxWidth), maxWidth) }

// cell is a cell of a table.
type cell struct {
	style terminal.Style
	text  string
}

// alignTable paints the cells of a table and pads each to the width of its column. It also returns the table's width.
func (p *printer) alignTable(rows [][]cell) (painted [][]string, tableWidth int) {
	cellWidth := func(c cell) int { return utf8.RuneCountInString(terminal.CleanLine(c.text)) }
	columnWidths := map[int]int{}
	for _, row := range rows {
		for column, c := range row {
			columnWidths[column] = max(columnWidths[column], cellWidth(c))
		}
	}
	painted = make([][]string, len(rows))
	for i, row := range rows {
		for column, c := range row {
			padding := strings.Repeat(" ", columnWidths[column]-cellWidth(c))
			painted[i] = append(painted[i], p.Paint(c.style, terminal.CleanLine(c.text))+padding)
		}
	}
	for _, width := range columnWidths {
		tableWidth += width + len(columnGap)
	}
	return painted, tableWidth
}

// measure returns how many rows of the screen the output of print would take. It prints nothing.
func (p *printer) measure(print func(*printer)) int {
	scratch := &printer{Screen: terminal.Screen{Width: p.Width}}
	print(scratch)
	screenWidth := cmp.Or(p.Width, maxWidth)
	rows := 0
	for line := range strings.Lines(scratch.String()) {
		// The terminal itself wraps a line that is wider than the screen.
		length := utf8.RuneCountInString(strings.TrimSuffix(line, "\n"))
		rows += 1 + max(length-1, 0)/screenWidth
	}
	return rows
}
