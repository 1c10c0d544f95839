package edit

import (
	"strings"

	"github.com/lifecycle/lifecycle/internal/model/gotemplate"
)

// CopyField copies a field of the pod spec from the template of another workload, together with the condition around it. If
// that text would not work in this template, it writes the rendered value, which is given as JSON.
func (t Template) CopyField(from Template, field, rendered string) Change {
	spec := t.PodSpec()
	inside := t.Block(spec)
	if len(inside) == 0 {
		return t.PointAt(spec)
	}
	if lines := from.podField(field, t.indent(inside[0])); lines != nil {
		return t.Nest(spec, lines...)
	}
	return t.Nest(spec, field+": "+rendered)
}

// podField returns the lines of a field of the pod's spec without their indentation, adapted to stand at a column.
// It returns nil if they would not work in another template.
func (t Template) podField(field string, column int) []string {
	spec := t.PodSpec()
	key := only(t.Children(spec, field))
	if key < 0 || t.parsed.Err() != nil || t.parsed.BranchAfter(spec).DotScope() != nil {
		return nil
	}
	first, last, ok := t.widenToBranch(key, t.lastLineOfEntry(key), t.parsed.BranchAfter(spec))
	if !ok || last >= t.endOfValue(key) || t.parsed.TrimsNextLine(last) {
		return nil
	}
	if first < key && !t.canMoveAbove(key, first) { // the condition covers other fields too
		return nil
	}
	draft := t.withOutputsShifted(first, last, column-t.indent(key))
	last += len(draft.lines) - len(t.lines)
	var lines []string
	for _, line := range draft.lines[first : last+1] {
		lines = append(lines, line[min(t.indent(key), leadingSpaces(line)):])
	}
	if _, err := gotemplate.Parse(strings.Join(lines, "\n")); err != nil { // it reads a variable that is declared elsewhere
		return nil
	}
	return lines
}

// withOutputsShifted returns a draft in which each indent or nindent on the lines from first to last is
// changed by the given number of spaces.
func (t Template) withOutputsShifted(first, last, by int) Template {
	var splices []splice
	for _, output := range t.blockOutputs(first, last+1) {
		if spaces, indents := output.Indentation(); indents {
			splices = append(splices, replaceAction(output.Action, output.WithNindent(spaces+by)))
		}
	}
	return t.spliced(splices...)
}
