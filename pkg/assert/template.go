package assert

import (
	"regexp"
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/pkg/record"
)

// edit is a place in a template and, if it could be quoted, the change to make there.
type edit struct {
	source record.Source
	lines  []string
}

// template is the part of a chart's file that one object was rendered from. It
// is Go template text rather than YAML, so it is read by lines and indentation.
// Line numbers in here count from 0, and -1 stands for none; every method takes it.
type template struct {
	manifest *record.Manifest
	lines    []string
	// The object is within lines[from:to], and kind is its "kind:" line.
	from, kind, to int
}

func (v *view) template(m *record.Manifest) template {
	t := template{manifest: m}
	if m == nil {
		return t
	}
	lines, split := v.files[m.Source.File]
	if !split {
		lines = strings.Split(strings.ReplaceAll(v.Release.Files[m.Source.File], "\r\n", "\n"), "\n")
		v.files[m.Source.File] = lines
	}
	kind := m.Source.Line - 1
	if kind < 0 {
		kind = v.computedKind(m.Source.File)
	}
	if kind < 0 || kind >= len(lines) || !strings.Contains(lines[kind], "kind") {
		return t
	}
	// The bound keeps the time linear for one huge file without separators.
	const reach = 2000
	t.lines, t.kind = lines, kind
	for t.from = t.kind; t.from > 0 && t.kind-t.from < reach && !strings.HasPrefix(lines[t.from-1], "---"); {
		t.from--
	}
	for t.to = t.kind; t.to < len(lines) && t.to-t.kind < reach && !strings.HasPrefix(lines[t.to], "---"); {
		t.to++
	}
	return t
}

// computedKind returns the line of a file's only "kind:" that comes from the values.
func (v *view) computedKind(file string) int {
	computed := func(line string) bool { return strings.HasPrefix(line, "kind:") && strings.Contains(line, "{{") }
	first := slices.IndexFunc(v.files[file], computed)
	if slices.ContainsFunc(v.files[file][first+1:], computed) {
		return -1
	}
	return first
}

// place is an edit that only points at a line, or failing that at the object.
func (t template) place(line int) edit {
	switch {
	case t.manifest == nil:
		return edit{}
	case line < 0:
		return edit{source: t.manifest.Source}
	}
	return edit{source: record.Source{File: t.manifest.Source.File, Line: line + 1}}
}

// replace swaps the lines from first to last for others, given without the first one's indentation.
func (t template) replace(first, last int, with ...string) edit {
	e := t.below(first, with...)
	if first < 0 {
		return e
	}
	var old []string
	for _, line := range t.lines[first : last+1] {
		old = append(old, "- "+strings.TrimRight(line[min(indent(line), indent(t.lines[first])):], " "))
	}
	e.lines = append(old, e.lines...)
	return e
}

// below adds lines under one, given without its indentation.
func (t template) below(line int, added ...string) edit {
	e := t.place(line)
	if line >= 0 {
		for _, text := range added {
			e.lines = append(e.lines, "+ "+text)
		}
	}
	return e
}

// rewrite changes the text of one line. If that changes nothing, it only points there.
func (t template) rewrite(line int, change func(string) string) edit {
	if line < 0 || change(t.text(line)) == t.text(line) {
		return t.place(line)
	}
	return t.replace(line, line, change(t.text(line)))
}

// nest adds lines as the first children of a key.
func (t template) nest(key int, added ...string) edit {
	if key < 0 || t.value(key) != "" {
		return t.place(key)
	}
	step := "  "
	if inside := t.block(key); len(inside) > 0 {
		step = strings.Repeat(" ", indent(t.lines[inside[0]])-indent(t.lines[key]))
	}
	nested := make([]string, len(added))
	for i, text := range added {
		nested[i] = step + text
	}
	return t.below(key, nested...)
}

func (t template) text(line int) string { return strings.TrimSpace(t.lines[line]) }

// find returns the object's first line, comments aside, that holds all the parts.
func (t template) find(parts ...string) int {
	for i := t.from; i < t.to; i++ {
		if !strings.HasPrefix(t.text(i), "#") && !slices.ContainsFunc(parts, func(p string) bool { return !strings.Contains(t.lines[i], p) }) {
			return i
		}
	}
	return -1
}

// findOnly is find for an edit that would be wrong on another line that also fits.
func (t template) findOnly(parts ...string) int {
	first := t.find(parts...)
	rest := t
	rest.from = first + 1
	if first >= 0 && rest.find(parts...) >= 0 {
		return -1
	}
	return first
}

// path returns the line of a key, given from the object's top.
func (t template) path(keys ...string) int {
	if t.lines == nil {
		return -1
	}
	line := -1
	// A key usually follows "kind:", but may come before it.
	for n := range t.to - t.from {
		i := t.from + (t.kind-t.from+n)%(t.to-t.from)
		if keyIndent(t.lines[i]) == keyIndent(t.lines[t.kind]) && t.key(i) == keys[0] {
			line = i
			break
		}
	}
	for _, key := range keys[1:] {
		found := t.children(line, key)
		if len(found) == 0 {
			return -1
		}
		line = found[0]
	}
	return line
}

// children returns the lines right under a key that have the given key: several
// where the template has branches.
func (t template) children(parent int, key string) []int {
	inside := t.block(parent)
	if len(inside) == 0 {
		return nil
	}
	depth := keyIndent(t.lines[inside[0]])
	return slices.DeleteFunc(inside, func(i int) bool { return keyIndent(t.lines[i]) != depth || t.key(i) != key })
}

// block returns the lines of YAML under a key.
func (t template) block(key int) []int {
	var inside []int
	for i := key + 1; key >= 0 && i < t.to; i++ {
		text := t.text(i)
		if text == "" || strings.HasPrefix(text, "#") || strings.HasPrefix(text, "{{") {
			continue
		}
		depth := keyIndent(t.lines[key])
		if indent(t.lines[i]) < depth || indent(t.lines[i]) == depth && !strings.HasPrefix(text, "- ") {
			break
		}
		inside = append(inside, i)
	}
	return inside
}

func (t template) key(line int) string {
	key, _, found := strings.Cut(strings.TrimPrefix(t.text(line), "- "), ":")
	if !found {
		return ""
	}
	return unquote(key)
}

// value returns what follows a line's key, without a comment.
func (t template) value(line int) string {
	_, value, _ := strings.Cut(t.text(line), ":")
	value, _, _ = strings.Cut(value, " #")
	return strings.TrimSpace(value)
}

// setValue gives a line's key another value.
func (t template) setValue(line int, value string) edit {
	return t.rewrite(line, func(text string) string {
		key, _, _ := strings.Cut(text, ":")
		return key + ": " + value
	})
}

// items reads the list under a key, in either style, and returns its last line.
func (t template) items(key int) (items []string, last int) {
	if value := t.value(key); strings.HasPrefix(value, "[") && strings.HasSuffix(value, "]") {
		for item := range strings.SplitSeq(value[1:len(value)-1], ",") {
			items = append(items, unquote(item))
		}
		return items, key
	}
	last = key
	for _, i := range t.block(key) {
		if t.conditional(i) {
			break // the rest may not have been rendered
		}
		items, last = append(items, unquote(strings.TrimPrefix(t.text(i), "- "))), i
	}
	return items, last
}

func unquote(text string) string { return strings.Trim(text, `"' `) }

func indent(line string) int { return len(line) - len(strings.TrimLeft(line, " ")) }

// keyIndent is the column of a line's key, past the dash of a list item.
func keyIndent(line string) int { return len(line) - len(strings.TrimLeft(line, " -")) }

// conditional reports whether a line is the first of a branch, which may not have been rendered.
func (t template) conditional(line int) bool {
	before := strings.TrimLeft(t.text(max(line-1, 0)), "{- ")
	return line > 0 && strings.HasPrefix(t.text(line-1), "{{") &&
		(strings.HasPrefix(before, "if ") || strings.HasPrefix(before, "with ") || strings.HasPrefix(before, "else"))
}

var action = regexp.MustCompile(`\{\{.*?\}\}`)

// findCommand finds a line of a pod's script. Of several that hold the parts,
// as the branches of a template do, it takes the one that was rendered.
func (t template) findCommand(parts ...string) int {
	if only := t.findOnly(parts...); only >= 0 || t.lines == nil {
		return only
	}
	spec := podSpec(t.manifest.Ref, t.manifest.Body)
	found := -1
	for rest := t; spec != nil; {
		line := rest.find(parts...)
		if line < 0 {
			break
		}
		literals := action.Split(strings.TrimPrefix(t.text(line), "- "), -1)
		for i := range literals {
			literals[i] = regexp.QuoteMeta(literals[i])
		}
		if rendered, _ := regexp.MatchString(`(?m)^\s*`+strings.Join(literals, `\S*`)+`\s*$`, script(spec)); rendered {
			if found >= 0 {
				return -1
			}
			found = line
		}
		rest.from = line + 1
	}
	return found
}
