package edit

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/internal/prose"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// Change is a place in a template and, if it could be quoted, what to write there.
type Change struct {
	Source   record.Source
	old, new []string
	// indent is that of the line at Source.
	indent int
}

// Edit returns the change as whole lines, unless it only points at a place.
func (c Change) Edit() (e Edit, ok bool) {
	return Edit{File: c.Source.File, Line: c.Source.Line, Old: c.old, New: c.new}, len(c.old)+len(c.new) > 0
}

// Lines shows the change as "- " and "+ " lines, without the indentation of the line at Source.
func (c Change) Lines() []string { return show(c.old, c.new, c.indent) }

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
	return Change{Source: record.Source{File: t.Manifest.Source.File, Line: line + 1}, indent: indent(t.lines[line])}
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
		for _, text := range added {
			c.new = append(c.new, strings.Repeat(" ", c.indent)+text)
		}
	}
	return c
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
	if key < 0 || t.Value(key) != "" {
		return t.Place(key)
	}
	step := 2
	if inside := t.Block(key); len(inside) > 0 {
		step = indent(t.lines[inside[0]]) - indent(t.lines[key])
	}
	return t.Below(key, indented(step, added)...)
}

// SetValue gives a line's key another value.
func (t Template) SetValue(line int, value string) Change {
	return t.Rewrite(line, func(text string) string {
		key, _, _ := strings.Cut(text, ":")
		return key + ": " + value
	})
}

// Rename puts a prefix before an object's name.
func (t Template) Rename(prefix string) Change {
	lines := t.Children(t.Path("metadata"), "name")
	for _, line := range lines {
		value := t.Value(line)
		if (len(lines) == 1 || Unquote(value) == t.Manifest.Name || line == lines[len(lines)-1]) && !prose.Mentions(value, "quote", `'`) && !strings.HasPrefix(value, `"`) {
			return t.SetValue(line, prefix+value)
		}
	}
	return t.Place(-1)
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
