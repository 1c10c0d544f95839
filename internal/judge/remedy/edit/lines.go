package edit

import (
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/internal/model/gotemplate"
)

// This file reads the YAML structure of a template from its lines and their indentation.

// Text returns a line without its indentation.
func (t Template) Text(line int) string {
	if line < 0 {
		return ""
	}
	return strings.TrimSpace(t.lines[line])
}

// content returns what a line can write, without its indentation.
func (t Template) content(line int) string {
	if line < 0 {
		return ""
	}
	return strings.TrimSpace(t.parsed.Content(line))
}

// indent returns the column at which a line's content begins.
func (t Template) indent(line int) int { return leadingSpaces(t.parsed.Content(line)) }

// keyColumn returns the column of a line's key, which is past the dash if the line begins an item of a list.
func (t Template) keyColumn(line int) int {
	content := t.parsed.Content(line)
	return len(content) - len(strings.TrimLeft(content, " -"))
}

func leadingSpaces(text string) int { return len(text) - len(strings.TrimLeft(text, " ")) }

// beginsItem reports whether a line begins an item of a list.
func (t Template) beginsItem(line int) bool {
	content := t.content(line)
	return content == "-" || strings.HasPrefix(content, "- ")
}

// isYAML reports whether a line has YAML of its own, unlike one that is empty, a comment or the output of an action.
func (t Template) isYAML(line int) bool {
	masked := gotemplate.Mask(t.content(line))
	if strings.HasPrefix(masked, gotemplate.Blank) {
		return strings.Contains(masked+" ", ": ") // an action writes its key
	}
	return masked != "" && !strings.HasPrefix(masked, "#")
}

// cutKey splits a line at its first colon outside actions.
func cutKey(text string) (key, rest string, found bool) {
	colon := strings.Index(gotemplate.Mask(text), ":")
	if colon < 0 {
		return "", "", false
	}
	return text[:colon], text[colon+1:], true
}

// cutComment returns the part of a line before its YAML comment.
func cutComment(text string) string {
	if hash := strings.Index(gotemplate.Mask(text), " #"); hash >= 0 {
		return text[:hash]
	}
	return text
}

// Key returns a line's key without quotes, or "".
func (t Template) Key(line int) string {
	key, _, _ := cutKey(strings.TrimPrefix(t.content(line), "- "))
	return Unquote(key)
}

// Value returns what follows a line's key, without a comment.
func (t Template) Value(line int) string {
	_, rest, _ := cutKey(t.Text(line))
	return strings.TrimSpace(cutComment(rest))
}

// Unquote returns a scalar without its quotes.
func Unquote(text string) string { return strings.Trim(text, `"' `) }

// Path returns the line of a key, given the keys that lead to it from the top of the object.
func (t Template) Path(keys ...string) int {
	line := firstOf(t.topLevelKeys(keys[0]))
	for _, key := range keys[1:] {
		line = firstOf(t.Children(line, key))
	}
	return line
}

// topLevelKeys returns the lines at the top of the object that have a key. Those from "kind:" on come first, since those before
// it may belong to another object in the same file without a "---" between them.
func (t Template) topLevelKeys(key string) []int {
	if t.from == t.to {
		return nil
	}
	column := t.keyColumn(t.kindLine)
	lines := t.linesWhere(func(line int) bool {
		return strings.Contains(t.lines[line], key) && t.keyColumn(line) == column && t.Key(line) == key
	})
	beforeKind, _ := slices.BinarySearch(lines, t.kindLine)
	return slices.Concat(lines[beforeKind:], lines[:beforeKind])
}

// Children returns the lines of a parent's direct children that have the given key. There may be
// several if the template has branches.
func (t Template) Children(parent int, key string) []int {
	inside := t.Block(parent)
	if len(inside) == 0 {
		return nil
	}
	column := t.keyColumn(inside[0])
	return keepIf(inside, func(line int) bool { return t.keyColumn(line) == column && t.Key(line) == key })
}

// Block returns the lines of YAML under a key, at any depth.
func (t Template) Block(key int) []int {
	var inside []int
	for line, end := key+1, t.endOfValue(key); line < end; line++ {
		if t.isYAML(line) {
			inside = append(inside, line)
		}
	}
	return inside
}

// endOfValue returns the first line of YAML after a key that is no part of its value, or else the object's end.
func (t Template) endOfValue(key int) int {
	if key < 0 {
		return 0
	}
	column := t.keyColumn(key)
	for line := key + 1; line < t.to; line++ {
		if !t.isYAML(line) {
			continue
		}
		if indent := t.indent(line); indent < column || indent == column && !t.beginsItem(line) {
			return line
		}
	}
	return t.to
}

// parentOf returns the line of the key that a line of YAML stands under, or -1 at the top of the object.
func (t Template) parentOf(line int) int {
	column := t.keyColumn(line)
	for above := line - 1; above >= t.from; above-- {
		if t.isYAML(above) && t.keyColumn(above) < column {
			return above
		}
	}
	return -1
}

// Conditional reports whether a line of YAML is inside a conditional block that does not also contain its parent key or, for a
// top-level key, the object's "kind:".
func (t Template) Conditional(line int) bool {
	if line < 0 {
		return false
	}
	parent := t.parentOf(line)
	if parent < 0 {
		parent = t.kindLine
	}
	return !t.parsed.BranchOf(line).Contains(t.parsed.BranchOf(parent))
}

// isAlone reports whether an action has its lines to itself.
func (t Template) isAlone(action *gotemplate.Action) bool {
	rest := t.parsed.Text()[action.End:t.parsed.LineEnd(action.LastLine)]
	return t.parsed.BeginsLine(action) && strings.TrimSpace(rest) == ""
}

// listItems reads the list of scalars under a key, in flow or block style, up to its first item under a condition.
// It also returns the line of the last item that it read.
func (t Template) listItems(key int) (items []string, last int) {
	if value := t.Value(key); strings.HasPrefix(value, "[") && strings.HasSuffix(value, "]") {
		for item := range strings.SplitSeq(value[1:len(value)-1], ",") {
			items = append(items, Unquote(item))
		}
		return items, key
	}
	last = key
	for _, line := range t.Block(key) {
		if t.parsed.BranchOf(line) != t.parsed.BranchOf(key) {
			break
		}
		items = append(items, Unquote(cutComment(strings.TrimPrefix(t.Text(line), "- "))))
		last = line
	}
	return items, last
}

// Indent returns one level of the author's indentation.
func (t Template) Indent() string { return strings.Repeat(" ", t.indentStep()) }

// indentStep returns the number of spaces in one level of the author's indentation.
func (t Template) indentStep() int {
	metadata := t.Path("metadata")
	if inside := t.Block(metadata); len(inside) > 0 {
		return max(1, t.indent(inside[0])-t.keyColumn(metadata))
	}
	return 2
}

// indented puts spaces before each line.
func indented(spaces int, lines []string) []string {
	all := make([]string, len(lines))
	for i, text := range lines {
		all[i] = strings.Repeat(" ", max(spaces, 0)) + text
	}
	return all
}
