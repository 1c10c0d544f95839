package edit

import (
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/internal/model/gotemplate"
)

// This file adds entries to YAML mappings. The entries are given as lines, and their outermost keys are not indented.

// mapping is a YAML mapping in block style.
type mapping struct {
	// head is the line of the key that it stands under. For an item of a list, it is the line with the dash.
	head int
	// column is that of its keys.
	column int
}

// Nest adds entries as the first children of a key.
func (t Template) Nest(key int, entries ...string) Change {
	switch {
	case key < 0:
		return t.PointAt(key)
	case strings.HasPrefix(gotemplate.Mask(t.Value(key)), "{"):
		return t.addToFlowMapping(key, entries)
	case !t.takesChildren(key):
		return t.PointAt(key)
	}
	column := t.childColumn(key, t.keyColumn(key)+1)
	if column == unknownColumn {
		return t.PointAt(key)
	}
	return t.addEntries(mapping{head: key, column: column}, key, entries)
}

// Beside adds entries to the mapping that a line is in, right below that line.
func (t Template) Beside(line int, entries ...string) Change {
	if line < 0 {
		return t.PointAt(line)
	}
	m := t.mappingOf(line)
	if m.head < 0 {
		return t.PointAt(line)
	}
	return t.addEntries(m, line, entries)
}

// AddAfter adds an entry under a parent. It goes right below a sibling if that is a single line under no condition.
func (t Template) AddAfter(parent int, sibling, entry string) Change {
	line := only(t.Children(parent, sibling))
	if line >= 0 && !t.Conditional(line) && t.isWholeEntry(line) {
		return t.Beside(line, entry)
	}
	return t.Nest(parent, entry)
}

// isWholeEntry reports whether a key's value begins and ends on the key's line, so that another entry can follow.
func (t Template) isWholeEntry(line int) bool {
	value := t.Value(line)
	if value == "" || value[0] == '>' || value[0] == '|' || len(t.Block(line)) > 0 || t.parsed.TrimsNextLine(line) {
		return false
	}
	goesOn := slices.ContainsFunc(t.parsed.ActionsOn(line), func(action *gotemplate.Action) bool { return action.LastLine > line })
	return !goesOn && t.parsed.BranchAfter(line) == t.parsed.BranchOf(line)
}

// mappingOf returns the mapping that a line's key is in. Its head is -1 at the top of the object.
func (t Template) mappingOf(line int) mapping {
	column := t.keyColumn(line)
	for above := line; above >= t.from; above-- {
		if t.isYAML(above) && t.indent(above) < column {
			return mapping{head: above, column: column}
		}
	}
	return mapping{head: -1}
}

// endOfMapping returns the first line of YAML after a mapping, or else the object's end.
func (t Template) endOfMapping(m mapping) int {
	for line := m.head + 1; line < t.to; line++ {
		if t.isYAML(line) && t.indent(line) < m.column {
			return line
		}
	}
	return t.to
}

// entryLines returns the lines on which the entries of a mapping begin, in all branches.
func (t Template) entryLines(m mapping) []int {
	var lines []int
	for line, end := m.head, t.endOfMapping(m); line < end; line++ {
		if t.isYAML(line) && t.keyColumn(line) == m.column {
			lines = append(lines, line)
		}
	}
	return lines
}

// rivals lists the lines and actions of a mapping that may, with some values, already write
// one of the keys that are to be added.
type keyConflicts struct {
	// literal holds the lines that spell out such a key, and computed those whose key is made by an action.
	literal, computed []int
	outputs           []blockOutput
}

func (t Template) keyConflictsIn(m mapping, keys []string) keyConflicts {
	var found keyConflicts
	for _, line := range t.entryLines(m) {
		if slices.Contains(keys, t.Key(line)) {
			found.literal = append(found.literal, line)
		} else if slices.ContainsFunc(keys, func(key string) bool { return t.mayHaveKey(line, key) }) {
			found.computed = append(found.computed, line)
		}
	}
	for _, output := range t.keyOutputsAt(m.head, t.endOfMapping(m), m.column) {
		if slices.ContainsFunc(keys, func(key string) bool { return output.mayWriteKey(key, maxIncludeDepth) }) {
			found.outputs = append(found.outputs, output)
		}
	}
	return found
}

// dependOnValues reports whether the values decide which keys some of these lines or actions write.
func (r keyConflicts) dependOnValues() bool { return len(r.computed)+len(r.outputs) > 0 }

// outermostKeys returns the keys that some entries add to a mapping.
func outermostKeys(entries []string) []string {
	var keys []string
	for _, line := range entries {
		key, _, hasKey := cutKey(line)
		if hasKey && leadingSpaces(line) == 0 && !strings.HasPrefix(line, "- ") {
			keys = append(keys, Unquote(key))
		}
	}
	return keys
}

// addEntries adds entries to a mapping so that no key appears twice under any values, and so that a key which the values
// set keeps the user's value. If nothing else can write their keys, they simply go below the given line.
func (t Template) addEntries(m mapping, below int, entries []string) Change {
	hasOtherContent := slices.ContainsFunc(t.entryLines(m), func(line int) bool { return t.Key(line) == "" || t.Key(line) == "<<" })
	if hasOtherContent { // such as "{}" in a branch, or the keys of a YAML anchor
		return t.PointAt(below)
	}
	keys := outermostKeys(entries)
	found := t.keyConflictsIn(m, keys)
	switch {
	case len(found.literal) > 0 && found.dependOnValues():
		return t.PointAt(found.literal[0])
	case len(found.literal) > 0:
		return t.addAsDefault(m, found.literal, entries)
	case found.dependOnValues():
		return t.addByMerging(m, entries)
	}
	return t.insertBelow(below, m.column, entries)
}

// addAsDefault adds entries whose keys the mapping already has on the given lines, all inside one "if" or "with" block. The
// entries go into a new "else" branch, so that the output does not change for values that render those lines.
func (t Template) addAsDefault(m mapping, lines []int, entries []string) Change {
	outer := t.parsed.BranchOf(m.head)
	block := t.conditionAround(lines[0], outer)
	isElsewhere := func(line int) bool { return t.conditionAround(line, outer) != block }
	if block == nil || block.HasDefault() || slices.ContainsFunc(lines, isElsewhere) {
		return t.PointAt(lines[0])
	}
	return t.addElse(block, indented(m.column, t.fromRoot(block.End.LastLine, entries)))
}

// conditionAround returns the if or the with, directly within an outer branch, that holds a line at any depth. It may be nil.
func (t Template) conditionAround(line int, outer *gotemplate.Branch) *gotemplate.Block {
	branch := t.parsed.BranchOf(line)
	for branch != nil && branch.Parent != outer {
		branch = branch.Parent
	}
	if branch == nil || branch.Block.End == nil || branch.Block.Kind() != gotemplate.If && branch.Block.Kind() != gotemplate.With {
		return nil
	}
	return branch.Block
}

// lastLineOfEntry returns the last line that writes a part of a key's value.
func (t Template) lastLineOfEntry(key int) int {
	last := slices.Max(append(t.Block(key), key))
	for _, output := range t.blockOutputs(key, t.endOfValue(key)) {
		// The items of a list may stand at the column of its key.
		mayBeList := output.column == t.keyColumn(key) || output.column == unknownColumn
		followsKey := last == key && t.Value(key) == "" && t.parsed.BranchOf(key).Contains(output.Branch)
		if output.column > t.keyColumn(key) || mayBeList && followsKey {
			last = max(last, output.LastLine)
		}
	}
	return last
}

// blockWithOneInEachBranch returns the if or the with, directly within an outer branch, that has one of the lines in each of
// its branches and under no further condition. It returns nil if the lines are arranged in any other way.
func (t Template) blockWithOneInEachBranch(outer *gotemplate.Branch, lines []int) *gotemplate.Block {
	block := t.conditionAround(lines[0], outer)
	isInBranch := func(line int, branch *gotemplate.Branch) bool { return t.parsed.BranchOf(line) == branch }
	if block == nil || !slices.EqualFunc(lines, block.Branches, isInBranch) {
		return nil
	}
	return block
}

// addElse ends a block with an else that has the given lines. The else trims whitespace as the actions around the last
// branch do, so that both branches join the text around them alike.
func (t Template) addElse(block *gotemplate.Block, lines []string) Change {
	end, opener := block.End, block.Branches[len(block.Branches)-1].Opener
	if !t.isAlone(end) || !t.isAlone(opener) {
		return t.PointAt(opener.FirstLine)
	}
	indentation := strings.Repeat(" ", leadingSpaces(t.lines[end.FirstLine]))
	action := indentation + gotemplate.Format("else", end.TrimsBefore(), opener.TrimsAfter())
	return t.replaceLines(end.FirstLine, end.FirstLine, append([]string{action}, lines...))
}

// addToFlowMapping adds entries to a mapping in braces, if it ends on its key's line and lacks their keys.
func (t Template) addToFlowMapping(key int, entries []string) Change {
	value := t.Value(key)
	mayHaveKey := slices.ContainsFunc(outermostKeys(entries), func(added string) bool { return flowEntry(added).MatchString(value) })
	if mayHaveKey || !strings.HasSuffix(gotemplate.Mask(value), "}") {
		return t.PointAt(key)
	}
	inside := value[len("{"):]
	added := inFlowStyle(entries)
	if strings.TrimSpace(inside) != "}" {
		added = inside[:leadingSpaces(inside)] + added + ", "
		inside = strings.TrimLeft(inside, " ")
	}
	return t.Rewrite(key, func(text string) string { return strings.Replace(text, value, "{"+added+inside, 1) })
}

// inFlowStyle joins lines of "key: value", or a key and such lines under it, for a mapping in braces.
func inFlowStyle(lines []string) string {
	if len(lines) > 1 && strings.HasSuffix(lines[0], ":") {
		return lines[0] + " {" + inFlowStyle(lines[1:]) + "}"
	}
	entries := make([]string, len(lines))
	for i, line := range lines {
		key, value, _ := strings.Cut(strings.TrimSpace(line), ": ")
		entries[i] = key + ": " + quotedForFlow(value)
	}
	return strings.Join(entries, ", ")
}

// quotedForFlow quotes a plain scalar with a comma, which would end it within braces.
func quotedForFlow(value string) string {
	if strings.Contains(value, ",") && !strings.ContainsAny(value[:1], `"'[{`) {
		return `"` + value + `"`
	}
	return value
}

// RemoveDuplicateKey removes the first of two lines of one mapping that have the same key. Unless the template has both lines
// literally, with no action between them, the change only points at one.
func (t Template) RemoveDuplicateKey(key string) Change {
	for _, line := range t.linesWhere(func(line int) bool { return t.Key(line) == key }) {
		if len(t.Block(line)) == 0 && !t.beginsItem(line) && t.isRepeatedBelow(line) {
			return t.Replace(line, line)
		}
	}
	return t.PointAt(t.Find(key + ":"))
}

func (t Template) isRepeatedBelow(first int) bool {
	for line := first + 1; line < t.to; line++ {
		if !t.isYAML(line) {
			if len(t.parsed.ActionsOn(line)) > 0 {
				return false
			}
			continue
		}
		if t.indent(line) < t.indent(first) {
			return false
		}
		if t.indent(line) == t.indent(first) && t.Key(line) == t.Key(first) {
			return t.parsed.BranchOf(line) == t.parsed.BranchOf(first)
		}
	}
	return false
}
