package edit

import (
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/internal/model/gotemplate"
)

// blockOutput is an action that may write whole lines of YAML, such as "toYaml .Values.labels | nindent 4".
type blockOutput struct {
	*gotemplate.Action
	// column is where the outermost of those lines begin, or unknownColumn.
	column int
	// named is the named template whose text is all that the action writes, if that is known.
	named Template
}

const unknownColumn = -1

// blockOutputs returns the actions in lines[from:to] that may write whole lines of YAML.
func (t Template) blockOutputs(from, to int) []blockOutput {
	var outputs []blockOutput
	for _, action := range t.parsed.ActionsIn(from, to-1) {
		if t.mayWriteLines(action) {
			output := blockOutput{Action: action, named: t.namedTemplate(action.OnlyIncludes())}
			output.column = t.outputColumn(output)
			outputs = append(outputs, output)
		}
	}
	return outputs
}

func (t Template) mayWriteLines(action *gotemplate.Action) bool {
	if action.Kind != gotemplate.Output {
		return false
	}
	if _, indents := action.Indentation(); indents {
		return true
	}
	line := action.FirstLine
	isPartOfLine := t.isYAML(line) || t.isComment(line)
	return !isPartOfLine && len(action.Calls("fail", "required")) == 0
}

func (t Template) outputColumn(output blockOutput) int {
	spaces, indents := output.Indentation()
	switch {
	case indents:
		return spaces + output.named.outermostColumn()
	case output.named.found() && output.TrimsBefore():
		return output.named.outermostColumn()
	case output.named.found():
		return t.indent(output.FirstLine) + output.named.outermostColumn()
	case output.TrimsBefore() || len(output.Calls("include", "template", "tpl")) > 0:
		return unknownColumn // the text that it writes has an indentation of its own
	}
	return t.indent(output.FirstLine)
}

// outermostColumn returns the least indentation of a named template's lines of YAML, or 0 if it has none.
func (t Template) outermostColumn() int {
	var columns []int
	for _, line := range t.linesWhere(t.isYAML) {
		if line > t.from && t.parsed.TrimsNextLine(line-1) && !t.writesBefore(line) {
			return 0
		}
		columns = append(columns, t.indent(line))
	}
	if len(columns) == 0 {
		return 0
	}
	return slices.Min(columns)
}

// writesBefore reports whether any line of a named template before the given one has content.
func (t Template) writesBefore(line int) bool {
	for above := t.from; above < line; above++ {
		if t.content(above) != "" {
			return true
		}
	}
	return false
}

// outputsAt returns the actions in lines[from:to] that may write keys or items of a list at a column.
func (t Template) outputsAt(from, to, column int) []blockOutput {
	return slices.DeleteFunc(t.blockOutputs(from, to), func(output blockOutput) bool {
		if output.column != unknownColumn {
			return output.column != column
		}
		// Right below a key without a value, it writes that value.
		above := output.FirstLine - 1
		return above >= from && t.isYAML(above) && t.keyColumn(above) >= column && strings.HasSuffix(t.content(above), ":")
	})
}

// keyOutputsAt is like outputsAt, but it leaves out the actions that write the items of a list.
func (t Template) keyOutputsAt(from, to, column int) []blockOutput {
	return slices.DeleteFunc(t.outputsAt(from, to, column), func(output blockOutput) bool {
		return t.writesItems(output, from, column)
	})
}

// writesItems reports whether an output at the column of a mapping's keys writes the items of a list, which may stand at
// the column of their key. That is so if it follows other items, or a key that has no other value. The search for either
// goes up to the line from.
func (t Template) writesItems(output blockOutput, from, column int) bool {
	if t.isYAML(output.FirstLine) && t.keyColumn(output.FirstLine) == column {
		return true
	}
	above := output.FirstLine - 1
	for above >= from && (!t.isYAML(above) || t.indent(above) > column) {
		above--
	}
	if above < from || t.indent(above) < column {
		return false
	}
	if t.beginsItem(above) {
		return true
	}
	hasChildren := len(t.Block(above)) > 0 && t.indent(t.Block(above)[0]) > column
	hasDeeperOutput := slices.ContainsFunc(t.blockOutputs(above, output.FirstLine), func(other blockOutput) bool {
		return other.column > column
	})
	return t.Value(above) == "" && !hasChildren && !hasDeeperOutput && t.parsed.BranchOf(above).Contains(output.Branch)
}

// mayWriteKey reports whether an output may write a key at its outermost column.
func (o blockOutput) mayWriteKey(key string, depth int) bool {
	named := o.named
	if !named.found() || named.parsed.Err() != nil || depth == 0 {
		return true
	}
	mayHaveKey := func(line int) bool { return named.isYAML(line) && named.mayHaveKey(line, key) }
	if len(named.linesWhere(mayHaveKey)) > 0 {
		return true
	}
	inner := named.keyOutputsAt(named.from, named.to, named.outermostColumn())
	return slices.ContainsFunc(inner, func(output blockOutput) bool { return output.mayWriteKey(key, depth-1) })
}

// mayHaveKey reports whether a line has a key, or has an action in its key that may give it.
func (t Template) mayHaveKey(line int, key string) bool {
	written := t.Key(line)
	return written == key || gotemplate.HasAction(written) && gotemplate.MayRender(written, key)
}

// mayWriteData reports whether an output may write data from elsewhere, and not only the lines of named templates.
// Data that is empty is written as "{}" or "[]", which is invalid beside other entries.
func (o blockOutput) mayWriteData(depth int) bool {
	named := o.named
	if !named.found() || named.parsed.Err() != nil || depth == 0 {
		return true
	}
	inner := named.outputsAt(named.from, named.to, named.outermostColumn())
	return slices.ContainsFunc(inner, func(output blockOutput) bool { return output.mayWriteData(depth - 1) })
}

// childColumn returns the column of what stands under a key, or unknownColumn. It ignores actions
// whose output begins left of minColumn.
func (t Template) childColumn(key, minColumn int) int {
	if inside := t.Block(key); len(inside) > 0 {
		return t.indent(inside[0])
	}
	for _, output := range t.blockOutputs(key, t.endOfValue(key)) {
		if output.column == unknownColumn || output.column >= minColumn {
			return output.column
		}
	}
	return t.keyColumn(key) + t.indentStep()
}

// takesChildren reports whether lines can stand under a key. That is so if nothing follows the key on its line, or only
// actions whose output begins on a new line.
func (t Template) takesChildren(key int) bool {
	_, rest, hasKey := cutKey(t.content(key))
	if !hasKey || strings.Trim(gotemplate.Mask(cutComment(rest)), gotemplate.Blank+" ") != "" {
		return false
	}
	return !slices.ContainsFunc(t.parsed.ActionsOn(key), func(action *gotemplate.Action) bool {
		return action.Kind == gotemplate.Output && len(action.Calls("nindent")) == 0
	})
}

// withValueOnNextLine returns a draft in which the actions after a key stand on a line of their own, at a column.
// The key must take children.
func (t Template) withValueOnNextLine(key, column int) Template {
	name, rest, _ := cutKey(t.lines[key])
	if !gotemplate.HasAction(cutComment(rest)) {
		return t
	}
	start := t.parsed.LineStart(key) + len(name+":")
	return t.spliced(splice{start, start + leadingSpaces(rest), "\n" + strings.Repeat(" ", column)})
}
