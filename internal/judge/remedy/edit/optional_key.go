package edit

import (
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/internal/model/gotemplate"
)

// optionalKey is a key, such as "annotations" or "rules", that a template may write only under some values.
type optionalKey struct {
	// lines lists every line of the template that has the key.
	lines []int
	// outer is the branch that is rendered whenever the object is.
	outer *gotemplate.Branch
	// content holds the lines to add under the key.
	content []string
	// add adds the content under the key on one line.
	add func(t Template, line int) Change
}

// addUnder adds content under a key so that it is rendered under any values. If the key is inside a conditional block, it is
// moved above that block. Where it cannot be moved, the content goes into each branch, and into a new else.
func (t Template) addUnder(key optionalKey) Change {
	first := key.lines[0]
	if len(key.lines) == 1 {
		if t.parsed.BranchOf(first).Contains(key.outer) {
			return key.add(t, first)
		}
		if draft, line := t.withKeyHoisted(first, key.outer); line >= 0 {
			return t.changeThrough(draft, key.add(draft, line), first)
		}
	}
	return t.addInEachBranch(key)
}

// withKeyHoisted returns a draft in which a key stands above the conditions between it and an outer branch, and the key's
// line in that draft. The line is -1 if the conditions cover more than the key's entry.
func (t Template) withKeyHoisted(key int, outer *gotemplate.Branch) (draft Template, line int) {
	first, last, ok := t.widenToBranch(key, key, outer)
	if !ok || first == key || last >= t.endOfValue(key) || !t.canMoveAbove(key, first) {
		return t, -1
	}
	column := t.childColumn(key, t.keyColumn(key))
	if column == unknownColumn || !t.writesOnlyUnder(key, last, column) {
		return t, -1
	}
	draft = t.withValueOnNextLine(key, column)
	last += len(draft.lines) - len(t.lines)
	splices := []splice{
		draft.linesAbove(first, draft.lines[key]),
		{start: draft.parsed.LineStart(key), end: draft.parsed.LineStart(key + 1)},
	}
	// The conditions now stand under the key. Indenting one changes nothing if it trims the whitespace before it.
	for _, action := range draft.parsed.ActionsIn(first, last) {
		if action.TrimsBefore() && draft.parsed.BeginsLine(action) && leadingSpaces(draft.lines[action.FirstLine]) == t.keyColumn(key) {
			splices = append(splices, splice{action.Start, action.Start, strings.Repeat(" ", column-t.keyColumn(key))})
		}
	}
	return draft.spliced(splices...), first
}

// canMoveAbove reports whether a key's line can be moved above an earlier line. Only conditions, assignments and
// comments may lie between them.
func (t Template) canMoveAbove(key, line int) bool {
	for between := line; between < key; between++ {
		if t.content(between) != "" && !t.isComment(between) {
			return false
		}
	}
	inLoop := slices.ContainsFunc(t.parsed.ActionsIn(line, key-1), func(action *gotemplate.Action) bool {
		return action.Kind == gotemplate.Range
	})
	joinsLines := t.parsed.TrimsNextLine(line-1) || t.parsed.TrimsNextLine(key-1)
	return !inLoop && !joinsLines && t.takesChildren(key) && t.parsed.BranchOf(key) == t.parsed.BranchAfter(key-1)
}

// writesOnlyUnder reports whether all outputs from a key's line to a later one write the key's value, at a column.
func (t Template) writesOnlyUnder(key, last, column int) bool {
	return !slices.ContainsFunc(t.blockOutputs(key, last+1), func(output blockOutput) bool { return output.column < column })
}

// addInEachBranch is the part of addUnder for a key that one if or with has in each of its branches.
func (t Template) addInEachBranch(key optionalKey) Change {
	first := key.lines[0]
	block := t.blockWithOneInEachBranch(key.outer, key.lines)
	if block == nil {
		return t.PointAt(first)
	}
	// The changes are made from the bottom up, so that the lines above each keep their numbers.
	draft := t
	if !block.HasDefault() {
		entry := append([]string{t.Key(first) + ":"}, indented(t.indentStep(), key.content)...)
		change := t.addElse(block, indented(t.keyColumn(first), t.fromRoot(block.End.LastLine, entry)))
		if !change.hasEdit() {
			return t.PointAt(first)
		}
		draft = t.after(change)
	}
	for _, line := range slices.Backward(key.lines) {
		change := key.add(draft, line)
		if !change.hasEdit() {
			return t.PointAt(first)
		}
		draft = draft.after(change)
	}
	return t.changeTo(draft)
}
