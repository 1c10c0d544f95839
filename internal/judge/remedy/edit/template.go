// Package edit works out changes to the templates of a chart in their author's style, applies them and prints diffs.
//
// A change is meant to hold under any values, not only under those that were tested: it adds no key that could then
// appear twice, and it overrides nothing that the user's values set. Where no such change exists, a method returns a
// Change that only points at a line.
package edit

import (
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/internal/model/gotemplate"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// Template is the part of a chart's file that one object was rendered from. Package gotemplate knows its actions. The
// text between them is not valid YAML before it is rendered, so it is read by lines and indentation.
//
// Lines count from 0. The line -1 stands for none, and every method accepts it. The zero Template has no lines.
type Template struct {
	// Manifest is the rendered object.
	Manifest *record.Manifest
	files    Files
	file     string
	parsed   *gotemplate.Template
	// lines are those of the whole file. The object is within lines[from:to].
	lines    []string
	from, to int
	// kindLine is the line of the object's "kind:".
	kindLine int
	// isFragment is set for a named template that holds only a part of an object.
	isFragment bool
}

// Files gives access to those files of a chart that are known. A recording has only the files that objects came from.
type Files interface {
	Names() []string
	// Template returns an empty template for a file that is not known.
	Template(file string) *gotemplate.Template
}

// Open finds the text of a manifest, in its file or in a named template that the file includes. The manifest may be nil.
func Open(m *record.Manifest, files Files) Template {
	notFound := Template{Manifest: m, files: files}
	if m == nil {
		return notFound
	}
	file := notFound.openFile(m.Source.File)
	kindLine := m.Source.Line - 1
	if kindLine < 0 {
		kindLine = file.computedKindLine()
	}
	if kindLine >= 0 && kindLine < file.to && strings.Contains(file.lines[kindLine], "kind") {
		return file.documentAround(kindLine)
	}
	for _, named := range file.included(file.from, file.to) {
		if line := named.topLevelKindLine(m.Kind); line >= 0 {
			return named.documentAround(line)
		}
	}
	return notFound
}

// openFile returns the whole of another file of the same chart.
func (t Template) openFile(name string) Template {
	parsed := t.files.Template(name)
	return Template{Manifest: t.Manifest, files: t.files, file: name, parsed: parsed, lines: parsed.Lines(), to: len(parsed.Lines())}
}

// found reports whether the object's text was found.
func (t Template) found() bool { return t.parsed != nil }

// documentAround narrows a template to the YAML document that has a "kind:" line.
func (t Template) documentAround(kindLine int) Template {
	// The bound keeps the time linear for one huge file without separators.
	const maxDistance = 2000
	lowest, highest := max(t.from, kindLine-maxDistance), min(t.to, kindLine+maxDistance)
	t.from = kindLine
	for t.from > lowest && !isSeparator(t.lines[t.from-1]) {
		t.from--
	}
	t.to = kindLine
	for t.to < highest && !isSeparator(t.lines[t.to]) {
		t.to++
	}
	t.kindLine = kindLine
	t.isFragment = false
	return t
}

func isSeparator(line string) bool { return strings.HasPrefix(line, "---") }

// computedKindLine returns the line of a file's "kind:" whose value is an action, if there is exactly one. Older recordings
// have no line for such an object.
func (t Template) computedKindLine() int {
	return only(t.linesWhere(func(line int) bool {
		return strings.HasPrefix(t.lines[line], "kind:") && gotemplate.HasAction(t.lines[line])
	}))
}

// topLevelKindLine returns the line of a "kind:" that is not indented and has the given value, if there is exactly one.
func (t Template) topLevelKindLine(kind string) int {
	return only(t.linesWhere(func(line int) bool {
		return t.Key(line) == "kind" && Unquote(t.Value(line)) == kind && t.indent(line) == 0
	}))
}

// linesWhere returns the object's lines that pass a test.
func (t Template) linesWhere(test func(line int) bool) []int {
	var lines []int
	for line := t.from; line < t.to; line++ {
		if test(line) {
			lines = append(lines, line)
		}
	}
	return lines
}

// only returns the line in a list of one, and otherwise -1.
func only(lines []int) int {
	if len(lines) != 1 {
		return -1
	}
	return lines[0]
}

// firstOf returns the first line of a list, or -1.
func firstOf(lines []int) int {
	if len(lines) == 0 {
		return -1
	}
	return lines[0]
}

// keepIf filters a list of lines in place.
func keepIf(lines []int, test func(line int) bool) []int {
	return slices.DeleteFunc(lines, func(line int) bool { return !test(line) })
}
