package edit

import (
	"strings"

	"github.com/lifecycle/lifecycle/pkg/record"
)

// first returns the object's first line, its comment included.
func (t Template) first() int {
	first := t.Path("kind")
	for _, key := range []string{"apiVersion", "metadata"} {
		if line := t.Path(key); line >= 0 {
			first = min(first, line)
		}
	}
	if first > 0 && t.Conditional(first) && t.closedBy(first-1) <= t.Path("metadata") {
		return -1 // only its apiVersion is in that branch
	}
	for first > t.from && strings.HasPrefix(t.Text(first-1), "#") {
		first--
	}
	return first
}

// closedBy returns the line that ends the action which a line opens.
func (t Template) closedBy(line int) int {
	for open := blocks(nil, t.lines[line]); len(open) > 0 && line+1 < len(t.lines); open = blocks(open, t.lines[line]) {
		line++
	}
	return line
}

// Prepend puts documents before the object's, under the same conditions.
func (t Template) Prepend(documents ...string) Change {
	return t.Above(t.first(), strings.Split(strings.Join(documents, "\n---\n")+"\n---", "\n")...)
}

// CopyAsHook adds a copy of the object, with a suffix to its name, that serves a hook.
func (t Template) CopyAsHook(suffix string, served *record.Hook) Change {
	first, last := t.first(), t.to-1
	if first < 0 {
		return t.Place(-1)
	}
	// The object ends before the actions that close what is around it.
	for last > first && (t.Text(last) == "" || len(blocks([]string{"outer", "outer"}, strings.Join(t.lines[first:last+1], "\n"))) < 2) {
		last--
	}
	var edits []Edit
	for _, c := range []Change{t.Affix(t.NameLine(), "", suffix), t.MakeHook(served)} {
		e, ok := c.Edit()
		if e.Line -= first; !ok {
			return t.Place(-1)
		}
		edits = append(edits, e)
	}
	text, err := apply(strings.Join(t.lines[first:last+1], "\n"), edits)
	if err != nil {
		return t.Place(-1)
	}
	return t.Prepend(text)
}
