package edit

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/lifecycle/lifecycle/pkg/record"
)

// Change is a place in a template and, if it could be quoted, what to write there.
type Change struct {
	Source   record.Source
	old, new []string
	// indent is that of the line at Source.
	indent int
	// rebound is set within a "with" or a "range".
	rebound bool
}

// written returns the new lines, in which "$" leads to the root where the dot does not.
func (c Change) written() []string {
	lines := slices.Clone(c.new)
	for i, line := range lines {
		if c.rebound && !slices.Contains(c.old, line) && !slices.ContainsFunc(c.old, rootField.MatchString) {
			lines[i] = fromRoot(line)
		}
	}
	return lines
}

// AddsFile reports whether the change is a whole new file.
func (c Change) AddsFile() bool { return c.Source.Line == 0 && len(c.new) > 0 }

// NewFile adds a file to a chart. Its name gets a number if it is taken.
func NewFile(files Files, stem, text string) Change {
	name := stem + ".yaml"
	for n := 2; slices.Contains(files.Names(), name); n++ {
		name = fmt.Sprintf("%s-%d.yaml", stem, n)
	}
	return Change{Source: record.Source{File: name}, new: strings.Split(strings.TrimSpace(text), "\n")}
}

// Edit returns the change as whole lines, unless it only points at a place.
func (c Change) Edit() (e Edit, ok bool) {
	return Edit{File: c.Source.File, Line: c.Source.Line, Old: c.old, New: c.written()}, len(c.old)+len(c.new) > 0
}

// Lines shows the change as "- " and "+ " lines, without the indentation of the line at Source.
func (c Change) Lines() []string { return show(c.old, c.written(), c.indent) }

// Lines shows the edit as "- " and "+ " lines.
func (e Edit) Lines() []string { return show(e.Old, e.New, 0) }

func show(old, added []string, depth int) []string {
	var shown []string
	for i, line := range slices.Concat(old, added) {
		sign := "+ "
		if i < len(old) {
			sign = "- "
		}
		shown = append(shown, sign+strings.TrimRight(line[min(indent(line), depth):], " "))
	}
	return shown
}

// Place only points at a line, or failing that at the object.
func (t Template) Place(line int) Change {
	switch {
	case t.Manifest == nil:
		return Change{}
	case line < 0:
		return Change{Source: t.Manifest.Source}
	}
	return Change{Source: record.Source{File: t.file, Line: line + 1}, indent: indent(t.lines[line])}
}

// Replace swaps the lines from first to last for others, given without the first one's indentation.
func (t Template) Replace(first, last int, with ...string) Change {
	c := t.Below(first, with...)
	if first >= 0 {
		c.old = slices.Clone(t.lines[first : last+1])
	}
	return c
}

// Below adds lines under one, given without its indentation.
func (t Template) Below(line int, added ...string) Change {
	c := t.Place(line)
	if line >= 0 {
		c.rebound = slices.ContainsFunc(added, func(text string) bool { return strings.Contains(text, "{{") }) && t.rebound(line)
		for _, text := range added {
			c.new = append(c.new, strings.Repeat(" ", c.indent)+text)
		}
	}
	return c
}

// Above adds lines over one, given without its indentation.
func (t Template) Above(line int, added ...string) Change {
	if line < 0 {
		return t.Place(line)
	}
	return t.Replace(line, line, append(slices.Clone(added), strings.TrimLeft(t.lines[line], " "))...)
}

// Beside adds lines under one, at the depth of its key even if it begins a list's item.
func (t Template) Beside(line int, added ...string) Change {
	return t.Below(line, indented(keyIndent(t.lines[line])-indent(t.lines[line]), added)...)
}

func indented(by int, lines []string) []string {
	all := make([]string, len(lines))
	for i, text := range lines {
		all[i] = strings.Repeat(" ", by) + text
	}
	return all
}

// Rewrite changes the text of one line. If that changes nothing, it only points there.
func (t Template) Rewrite(line int, change func(string) string) Change {
	if line < 0 || change(t.Text(line)) == t.Text(line) {
		return t.Place(line)
	}
	return t.Replace(line, line, change(t.Text(line)))
}

// Nest adds lines as the first children of a key.
func (t Template) Nest(key int, added ...string) Change {
	if key < 0 {
		return t.Place(key)
	}
	value := t.Value(key)
	if flow, isFlow := strings.CutPrefix(value, "{"); isFlow && !strings.HasPrefix(flow, "{") {
		return t.Rewrite(key, func(text string) string {
			if strings.HasPrefix(strings.TrimSpace(flow), "}") {
				return strings.Replace(text, "{", "{"+inFlow(added), 1)
			}
			space := flow[:indent(flow)]
			return strings.Replace(text, "{"+space, "{"+space+inFlow(added)+", ", 1)
		})
	}
	depth := t.childDepth(key)
	if value != "" && !strings.Contains(value, "nindent") || depth < 0 {
		return t.Place(key)
	}
	return t.Below(key, indented(depth-indent(t.lines[key]), added)...)
}

// childDepth returns the column of a key's children, or -1 if an action puts them at one that is not known.
func (t Template) childDepth(key int) int {
	if inside := t.Block(key); len(inside) > 0 {
		return indent(t.lines[inside[0]])
	}
	from, to := t.span(key)
	text := strings.Join(t.lines[from:to], "\n")
	if m := depthArg.FindStringSubmatch(text); m != nil {
		depth, _ := strconv.Atoi(m[2]) // it is digits
		return depth
	} else if includes.MatchString(text) || strings.Contains(text, "toYaml") {
		return -1
	}
	return keyIndent(t.lines[key]) + t.step()
}

// Indent returns one level of the author's indentation.
func (t Template) Indent() string { return strings.Repeat(" ", t.step()) }

// step returns by how much the author indents.
func (t Template) step() int {
	if metadata := t.Path("metadata"); len(t.Block(metadata)) > 0 {
		return max(1, indent(t.lines[t.Block(metadata)[0]])-keyIndent(t.lines[metadata]))
	}
	return 2
}

// inFlow joins lines of "key: value", or a key and such lines under it, for a mapping in braces.
func inFlow(lines []string) string {
	if len(lines) > 1 && strings.HasSuffix(lines[0], ":") {
		return lines[0] + " {" + inFlow(lines[1:]) + "}"
	}
	entries := make([]string, len(lines))
	for i, line := range lines {
		key, value, _ := strings.Cut(strings.TrimSpace(line), ": ")
		if strings.Contains(value, ",") && !strings.ContainsAny(value[:1], `"'[{`) {
			value = `"` + value + `"`
		}
		entries[i] = key + ": " + value
	}
	return strings.Join(entries, ", ")
}

// AddAfter adds a key to a mapping, right after a sibling if that is written once and for all.
func (t Template) AddAfter(parent int, sibling, added string) Change {
	if lines := t.Children(parent, sibling); len(lines) == 1 && !t.Conditional(lines[0]) && t.Value(lines[0]) != "" && !strings.ContainsAny(t.Value(lines[0])[:1], ">|") &&
		strings.Count(t.lines[lines[0]], "{{") == strings.Count(t.lines[lines[0]], "}}") && !strings.HasSuffix(t.Value(lines[0]), "-}}") {
		return t.Beside(lines[0], added)
	}
	return t.Nest(parent, added)
}

// SetValue gives a line's key another value, in the quotes that it had and before its comment.
func (t Template) SetValue(line int, value string) Change {
	return t.Rewrite(line, func(text string) string {
		key, rest, _ := strings.Cut(text, ":")
		if old := t.Value(line); old != "" {
			return key + ":" + strings.Replace(rest, old, quotedLike(old, value), 1)
		}
		return key + ": " + value + rest
	})
}

// quotedLike puts a value into the quotes of another, if that has any.
func quotedLike(model, value string) string {
	if model == "" || model[0] != '"' && model[0] != '\'' {
		return value
	}
	if len(value) > 1 && (value[0] == '"' || value[0] == '\'') {
		value = value[1 : len(value)-1]
	}
	return model[:1] + value + model[:1]
}

// Rename puts a prefix before an object's name.
func (t Template) Rename(prefix string) Change {
	lines := t.Children(t.Path("metadata"), "name")
	for _, line := range lines {
		if len(lines) == 1 || Unquote(t.Value(line)) == t.Manifest.Name || line == lines[len(lines)-1] {
			return t.Affix(line, prefix, "")
		}
	}
	return t.Place(-1)
}

// Affix puts text before and after a line's value.
func (t Template) Affix(line int, prefix, suffix string) Change {
	if line < 0 || strings.Contains(t.Value(line), "quote") {
		return t.Place(line)
	}
	return t.SetValue(line, prefix+unquoted(t.Value(line))+suffix)
}

// unquoted takes off only the quotes around a value, and none within its actions.
func unquoted(value string) string {
	if quotedLike(value, "") == "" {
		return value
	}
	return strings.TrimSuffix(value[1:], value[:1])
}

// References returns the lines outside the metadata that name another object: those with one of
// the keys, and those with "name" under one of them.
func (t Template) References(name string, keys ...string) (lines []int) {
	for _, key := range keys {
		for _, line := range t.Keyed(key) {
			for _, line := range append(t.Children(line, "name"), line) {
				if written := Unquote(t.Value(line)); written != "" && renders(written, name) {
					lines = append(lines, line)
				}
			}
		}
	}
	return lines
}

// ReplaceTerm changes "key=value" in a line of a template, whose value may hold actions.
func ReplaceTerm(text, key string, change func(string) string) string {
	term := regexp.MustCompile(fmt.Sprintf(`(?:^|[^\w./-])(%s=(?:\{\{.*?\}\}|\$\{?\w+\}?|[\w.-])+)`, regexp.QuoteMeta(key)))
	at := term.FindStringSubmatchIndex(text)
	if at == nil {
		return text
	}
	return text[:at[2]] + change(text[at[2]:at[3]]) + text[at[3]:]
}

// Replacing returns the change with replacements made in what it writes.
func (c Change) Replacing(r *strings.Replacer) Change {
	c.new = slices.Clone(c.new)
	for i, line := range c.new {
		c.new[i] = r.Replace(line)
	}
	return c
}

// OutsideActions changes the parts of a line that are not within {{ }}.
func OutsideActions(text string, change func(string) string) string {
	actions := action.FindAllString(text, -1)
	var changed strings.Builder
	for i, literal := range action.Split(text, -1) {
		changed.WriteString(change(literal) + append(actions, "")[min(i, len(actions))])
	}
	return changed.String()
}

// Duplicate drops the first of two lines of one mapping that have a key. Where the
// template does not plainly have both, it only points at one.
func (t Template) Duplicate(key string) Change {
	for first := t.from; first < t.to; first++ {
		if t.Key(first) != key || len(t.Block(first)) > 0 || strings.HasPrefix(t.Text(first), "- ") {
			continue
		}
		depth := indent(t.lines[first])
		for next := first + 1; next < t.to && !strings.HasPrefix(t.Text(next), "{{"); next++ {
			if isYAML(t.Text(next)) && indent(t.lines[next]) < depth {
				break
			} else if indent(t.lines[next]) == depth && t.Key(next) == key {
				return t.Replace(first, first)
			}
		}
	}
	return t.Place(t.Find(key + ":"))
}
