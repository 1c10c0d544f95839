// Package markdown writes pieces of Markdown in which any given text stays text.
package markdown

import (
	"regexp"
	"strings"

	"github.com/lifecycle/lifecycle/internal/text/terminal"
)

// This file builds pieces of Markdown. Each function but Escape returns whole blocks, which end with a blank line.

// zeroWidthSpace breaks up what GitHub would turn into a link, such as "@someone", "#12" or a URL.
const zeroWidthSpace = "&#8203;"

var (
	Escaper = strings.NewReplacer(
		`\`, `\\`, "`", "\\`", "*", `\*`, "_", `\_`, "[", `\[`, "]", `\]`, "|", `\|`, "~", `\~`, "$", `\$`,
		"<", "&lt;", ">", "&gt;", "&", "&amp;",
		"@", "@"+zeroWidthSpace,
		"#", `\#`+zeroWidthSpace,
		"://", zeroWidthSpace+":"+zeroWidthSpace+"//",
		"www.", "www"+zeroWidthSpace+".",
	)
	// BlockMarker matches the start of a line that Markdown would take for a list item or a heading's underline.
	BlockMarker = regexp.MustCompile(`^(\d*)([-+=.)])`)
	backticks   = regexp.MustCompile("`+")
)

// Escape returns text as one line of Markdown that renders as that same text.
func Escape(text string) string {
	escaped := Escaper.Replace(strings.TrimSpace(terminal.CleanLine(text)))
	return BlockMarker.ReplaceAllString(escaped, `$1\$2`)
}

// Paragraph returns plain text as a paragraph, or "" if the text is empty.
func Paragraph(text string) string {
	if text == "" {
		return ""
	}
	return Escape(text) + "\n\n"
}

// CodeBlock returns lines as a code block, or "" if there is no text. Its fence is longer than any in the lines.
func CodeBlock(language string, lines ...string) string {
	text := strings.Join(lines, "\n")
	if text == "" {
		return ""
	}
	fence := "```"
	for _, run := range backticks.FindAllString(text, -1) {
		if len(run) >= len(fence) {
			fence = run + "`"
		}
	}
	return fence + language + "\n" + terminal.Clean(text) + "\n" + fence + "\n\n"
}

// Details puts Markdown blocks into a section that can be collapsed. It does not escape summary.
func Details(summary, blocks string, open bool) string {
	tag := "<details>"
	if open {
		tag = "<details open>"
	}
	return tag + "<summary>" + summary + "</summary>\n\n" + blocks + "</details>\n\n"
}

// CollapsedList returns a collapsed section with a list of plain texts. It does not escape summary.
func CollapsedList(summary string, items []string) string {
	var list strings.Builder
	for _, item := range items {
		list.WriteString("- " + Escape(item) + "\n")
	}
	return Details(summary, list.String()+"\n", false)
}

// Table returns a table whose first row is the heading. The cells must be escaped already.
func Table(rows [][]string) string {
	var table strings.Builder
	for i, row := range rows {
		table.WriteString("| " + strings.Join(row, " | ") + " |\n")
		if i == 0 {
			table.WriteString(strings.Repeat("|---", len(row)) + "|\n")
		}
	}
	return table.String() + "\n"
}
