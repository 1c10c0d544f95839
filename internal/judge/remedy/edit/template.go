// Package edit finds places in the text of a chart's templates, works out changes
// in their author's style, applies them and prints diffs.
package edit

import (
	"regexp"
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// Template is the part of a chart's file that one object was rendered from. It
// is Go template text rather than YAML, so it is read by lines and indentation.
// Line numbers in here count from 0, and -1 stands for none; every method takes it.
type Template struct {
	Manifest *record.Manifest
	files    Files
	file     string
	lines    []string
	// The object is within lines[from:to], and kind is its "kind:" line.
	from, kind, to int
	// fragment is set for a named template that holds only a part of an object.
	fragment bool
}

// Files are the texts of a chart, as far as they are at hand.
type Files interface {
	Names() []string
	Lines(file string) []string
}

// Open finds a manifest, which may be nil, in its file or in the named template that that includes.
func Open(m *record.Manifest, files Files) Template {
	t := Template{Manifest: m, files: files}
	if m == nil {
		return t
	}
	lines, kind := files.Lines(m.Source.File), m.Source.Line-1
	if kind < 0 {
		kind = computedKind(lines)
	}
	whole := Template{Manifest: m, files: files, file: m.Source.File, lines: lines, to: len(lines)}
	if kind >= 0 && kind < len(lines) && strings.Contains(lines[kind], "kind") {
		return whole.around(kind)
	}
	for _, named := range whole.included(0, whole.to, includeDepth) {
		if line := only(slices.DeleteFunc(named.FindAll("kind:", m.Kind), func(line int) bool { return Unquote(named.Value(line)) != m.Kind || indent(named.lines[line]) > 0 })); line >= 0 {
			named.fragment = false
			return named.around(line)
		}
	}
	return t
}

// around narrows a template to the document with a "kind:" line.
func (t Template) around(kind int) Template {
	// The bound keeps the time linear for one huge file without separators.
	const reach = 2000
	first, end := max(t.from, kind-reach), min(t.to, kind+reach)
	for t.from = kind; t.from > first && !strings.HasPrefix(t.lines[t.from-1], "---"); {
		t.from--
	}
	for t.to = kind; t.to < end && !strings.HasPrefix(t.lines[t.to], "---"); {
		t.to++
	}
	t.kind = kind
	return t
}

// computedKind returns the line of a file's only "kind:" that comes from the values.
func computedKind(lines []string) int {
	computed := func(line string) bool { return strings.HasPrefix(line, "kind:") && strings.Contains(line, "{{") }
	first := slices.IndexFunc(lines, computed)
	if slices.ContainsFunc(lines[first+1:], computed) {
		return -1
	}
	return first
}

// Text returns a line without its indentation.
func (t Template) Text(line int) string { return strings.TrimSpace(t.lines[line]) }

// Find returns the object's first line, comments aside, that holds all the parts.
func (t Template) Find(parts ...string) int {
	for i := t.from; i < t.to; i++ {
		if !strings.HasPrefix(t.Text(i), "#") && !slices.ContainsFunc(parts, func(p string) bool { return !strings.Contains(t.lines[i], p) }) {
			return i
		}
	}
	return -1
}

// FindAll returns every line that Find would, one after the other.
func (t Template) FindAll(parts ...string) (lines []int) {
	for line := t.Find(parts...); line >= 0; line = t.Find(parts...) {
		lines, t.from = append(lines, line), line+1
	}
	return lines
}

// FindOnly is Find for an edit that would be wrong on another line that also fits.
func (t Template) FindOnly(parts ...string) int { return only(t.FindAll(parts...)) }

func only(lines []int) int {
	if len(lines) != 1 {
		return -1
	}
	return lines[0]
}

// Path returns the line of a key, given from the object's top.
func (t Template) Path(keys ...string) int {
	if t.lines == nil || t.from == t.to {
		return -1
	}
	line := -1
	// A key usually follows "kind:", but may come before it.
	for n := range t.to - t.from {
		i := t.from + (t.kind-t.from+n)%(t.to-t.from)
		if keyIndent(t.lines[i]) == keyIndent(t.lines[t.kind]) && t.Key(i) == keys[0] {
			line = i
			break
		}
	}
	for _, key := range keys[1:] {
		found := t.Children(line, key)
		if len(found) == 0 {
			return -1
		}
		line = found[0]
	}
	return line
}

// Children returns the lines right under a key that have the given key: several
// where the template has branches.
func (t Template) Children(parent int, key string) []int {
	inside := t.Block(parent)
	if len(inside) == 0 {
		return nil
	}
	depth := keyIndent(t.lines[inside[0]])
	return slices.DeleteFunc(inside, func(i int) bool { return keyIndent(t.lines[i]) != depth || t.Key(i) != key })
}

// Block returns the lines of YAML under a key.
func (t Template) Block(key int) []int {
	var inside []int
	for i := key + 1; key >= 0 && i < t.to; i++ {
		text := t.Text(i)
		if !isYAML(text) {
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

func isYAML(text string) bool {
	return text != "" && !strings.HasPrefix(text, "#") && !strings.HasPrefix(text, "{{")
}

// yamlLines returns all that are neither empty, comments nor actions.
func (t Template) yamlLines() []int {
	return slices.DeleteFunc(t.FindAll(), func(line int) bool { return !isYAML(t.Text(line)) })
}

// Key returns a line's key, or "".
func (t Template) Key(line int) string {
	key, _, found := strings.Cut(strings.TrimPrefix(t.Text(line), "- "), ":")
	if !found {
		return ""
	}
	return Unquote(key)
}

// Value returns what follows a line's key, without a comment.
func (t Template) Value(line int) string {
	_, value, _ := strings.Cut(t.Text(line), ":")
	value, _, _ = strings.Cut(value, " #")
	return strings.TrimSpace(value)
}

// items reads the list under a key, in either style, and returns its last line.
func (t Template) items(key int) (items []string, last int) {
	if value := t.Value(key); strings.HasPrefix(value, "[") && strings.HasSuffix(value, "]") {
		for item := range strings.SplitSeq(value[1:len(value)-1], ",") {
			items = append(items, Unquote(item))
		}
		return items, key
	}
	last = key
	for _, i := range t.Block(key) {
		if t.Conditional(i) {
			break // the rest may not have been rendered
		}
		items, last = append(items, Unquote(strings.Split(strings.TrimPrefix(t.Text(i), "- "), " #")[0])), i
	}
	return items, last
}

// Unquote returns a scalar without its quotes.
func Unquote(text string) string { return strings.Trim(text, `"' `) }

func indent(line string) int { return len(line) - len(strings.TrimLeft(line, " ")) }

// keyIndent is the column of a line's key, past the dash of a list item.
func keyIndent(line string) int { return len(line) - len(strings.TrimLeft(line, " -")) }

// Conditional reports whether a line is the first of a branch, which may not have been rendered.
func (t Template) Conditional(line int) bool {
	before := strings.TrimLeft(t.Text(max(line-1, 0)), "{- ")
	return line > 0 && strings.HasPrefix(t.Text(line-1), "{{") &&
		(strings.HasPrefix(before, "if ") || strings.HasPrefix(before, "with ") || strings.HasPrefix(before, "else"))
}

// NamespaceLine picks the line that rendered a namespace.
func (t Template) NamespaceLine(lines []int, namespace string) int {
	for _, line := range lines {
		if len(lines) == 1 || Unquote(t.Value(line)) == namespace {
			return line
		}
	}
	return -1
}

// Keyed returns the lines outside the metadata that have a key, at any depth.
func (t Template) Keyed(key string) []int {
	var lines []int
	metadata := t.Block(t.Path("metadata"))
	for i := t.from; i < t.to; i++ {
		if t.Key(i) == key && !slices.Contains(metadata, i) {
			lines = append(lines, i)
		}
	}
	return lines
}

var action = regexp.MustCompile(`\{\{.*?\}\}`)

// renders reports whether some line of a text could have come from a piece of a template.
func renders(written, text string) bool {
	literals := action.Split(written, -1)
	for i := range literals {
		literals[i] = regexp.QuoteMeta(literals[i])
	}
	matched, _ := regexp.MatchString(`(?m)^\s*`+strings.Join(literals, `\S*`)+`\s*$`, text)
	return matched
}

// FindCommand finds a line of a pod's script. Of several that hold the parts,
// as the branches of a template do, it takes the one that was rendered.
func (t Template) FindCommand(parts ...string) int {
	lines := t.FindAll(parts...)
	if len(lines) < 2 {
		return only(lines)
	}
	spec := kube.PodSpec(t.Manifest.Ref, t.Manifest.Body)
	return only(slices.DeleteFunc(lines, func(line int) bool {
		return spec == nil || !renders(strings.TrimPrefix(t.Text(line), "- "), kube.CommandText(spec))
	}))
}
