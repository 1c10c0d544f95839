package edit

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/internal/model/gotemplate"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// Change is a file and line of a chart and, if there is a safe edit, the lines to write there. A Change without an
// edit only points the user at that line.
type Change struct {
	Source record.Source
	// old holds the lines from Source on that new replaces. If it is empty, new goes below Source.
	old, new []string
	// indent is the indentation of the line at Source.
	indent int
	// dotIsRebound is true inside a "with" or "range" block, where "." is rebound and only "$" refers to the root context.
	dotIsRebound bool
}

// NewFile adds a YAML file to a chart, given its path without the extension. If that name is taken, it gets a number.
func NewFile(files Files, stem, text string) Change {
	name := stem + ".yaml"
	for n := 2; slices.Contains(files.Names(), name); n++ {
		name = fmt.Sprintf("%s-%d.yaml", stem, n)
	}
	return Change{Source: record.Source{File: name}, new: strings.Split(strings.TrimSpace(text), "\n")}
}

// hasEdit reports whether the change does more than point at a place.
func (c Change) hasEdit() bool { return len(c.old)+len(c.new) > 0 }

// AddsFile reports whether the change is a whole new file.
func (c Change) AddsFile() bool { return c.Source.Line == 0 && len(c.new) > 0 }

// Edit returns the change as whole lines. It reports false if the change only points at a place.
func (c Change) Edit() (e Edit, ok bool) {
	return Edit{File: c.Source.File, Line: c.Source.Line, Old: c.old, New: c.new}, c.hasEdit()
}

// Replacing returns the change with replacements made in the lines that it writes.
func (c Change) Replacing(replacer *strings.Replacer) Change {
	c.new = slices.Clone(c.new)
	for i, line := range c.new {
		c.new[i] = replacer.Replace(line)
		if c.dotIsRebound && c.new[i] != line {
			c.new[i] = gotemplate.FromRoot(c.new[i], func(action *gotemplate.Action) bool { return strings.Contains(line, action.Text) })
		}
	}
	return c
}

// Lines shows the change as "- " and "+ " lines, without the indentation of the line at Source.
func (c Change) Lines() []string { return diffLines(c.old, c.new, c.indent) }

// diffLines prefixes removed lines with "- " and added lines with "+ ", and removes up to the given
// number of spaces from their indentation.
func diffLines(removed, added []string, spaces int) []string {
	var shown []string
	show := func(sign string, lines []string) {
		for _, line := range lines {
			shown = append(shown, sign+strings.TrimRight(line[min(leadingSpaces(line), spaces):], " "))
		}
	}
	show("- ", removed)
	show("+ ", added)
	return shown
}

// PointAt returns a change that edits nothing. It shows the user a line to edit, or the object if the line is -1.
func (t Template) PointAt(line int) Change {
	switch {
	case t.Manifest == nil:
		return Change{}
	case line < 0:
		return Change{Source: t.Manifest.Source}
	}
	return Change{Source: record.Source{File: t.file, Line: line + 1}, indent: leadingSpaces(t.lines[line])}
}

// Replace replaces the lines from first to last, inclusive. The new lines get the indentation of line first.
func (t Template) Replace(first, last int, lines ...string) Change {
	if first < 0 {
		return t.PointAt(first)
	}
	return t.replaceLines(first, last+1, indented(leadingSpaces(t.lines[first]), t.fromRoot(first, lines)))
}

// Rewrite changes the text of one line. If that leaves the text as it is, the change only points at the line.
func (t Template) Rewrite(line int, rewrite func(string) string) Change {
	if line < 0 || rewrite(t.Text(line)) == t.Text(line) {
		return t.PointAt(line)
	}
	return t.Replace(line, line, rewrite(t.Text(line)))
}

// insertBelow adds lines under a line, at a column.
func (t Template) insertBelow(line, column int, added []string) Change {
	if t.parsed.TrimsNextLine(line) { // the first new line would be joined to this one
		return t.PointAt(line)
	}
	return t.replaceLines(line+1, line+1, indented(column, t.fromRoot(line, added)))
}

// replaceLines replaces t.lines[from:to] with the given lines, exactly as they are. Every edit of an existing file goes through
// it. It returns a Change without an edit if the file does not parse, or would not parse afterwards.
func (t Template) replaceLines(from, to int, lines []string) Change {
	place := from
	if from == to {
		place = from - 1
	}
	if t.parsed.Err() != nil {
		return t.PointAt(place)
	}
	change := t.PointAt(place)
	change.old = append(change.old, t.lines[from:to]...)
	change.new = append(change.new, lines...)
	change.dotIsRebound = t.parsed.BranchAfter(place).DotScope() != nil
	if t.mayBreakSyntax(change) && t.after(change).parsed.Err() != nil {
		return t.PointAt(place)
	}
	return change
}

// mayBreakSyntax reports whether a change could make the template invalid, so that the file must be parsed again. Most
// changes need no second parse, which matters for a huge file: they touch no control action or multi-line action, and
// their new lines parse on their own.
func (t Template) mayBreakSyntax(change Change) bool {
	first := change.Source.Line - 1
	for _, action := range t.parsed.ActionsIn(first, first+max(len(change.old)-1, 0)) {
		if action.Kind != gotemplate.Output || action.FirstLine != action.LastLine {
			return true
		}
	}
	added := strings.Join(change.new, "\n")
	return gotemplate.HasAction(added) && gotemplate.Read(added).Err() != nil
}

// fromRoot adapts lines for insertion below a line that is inside a "with" or "range" block: it rewrites their actions to reach
// the root context through "$". An action that the template already has in that scope is left as it is.
func (t Template) fromRoot(line int, lines []string) []string {
	scope := t.parsed.BranchAfter(line).DotScope()
	if scope == nil || len(lines) == 0 {
		return lines
	}
	isInScope := func(added *gotemplate.Action) bool {
		return slices.ContainsFunc(t.parsed.ActionsIn(t.from, t.to-1), func(present *gotemplate.Action) bool {
			return present.Source() == added.Source() && present.Branch.DotScope() == scope
		})
	}
	return strings.Split(gotemplate.FromRoot(strings.Join(lines, "\n"), isInScope), "\n")
}
