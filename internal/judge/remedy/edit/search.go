package edit

import (
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/internal/model/gotemplate"
	"github.com/lifecycle/lifecycle/internal/model/kube"
)

// FindAll returns the object's lines that contain all the parts, apart from comments.
func (t Template) FindAll(parts ...string) []int {
	return t.linesWhere(func(line int) bool {
		lacksPart := slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(t.lines[line], part) })
		return !lacksPart && !t.isComment(line)
	})
}

// isComment reports whether a line holds nothing but a comment of YAML or of the template.
func (t Template) isComment(line int) bool {
	if actions := t.parsed.ActionsOn(line); len(actions) == 1 && actions[0].Kind == gotemplate.Comment && t.content(line) == "" {
		return true
	}
	return strings.HasPrefix(t.Text(line), "#")
}

// Find returns the first of the lines that FindAll returns, or -1.
func (t Template) Find(parts ...string) int { return firstOf(t.FindAll(parts...)) }

// FindOnly returns the line that FindAll finds if there is exactly one, and otherwise -1. Use it where an edit must not guess.
func (t Template) FindOnly(parts ...string) int { return only(t.FindAll(parts...)) }

// FindCommand returns the line of a pod's script that contains all the parts. If several do, as in the branches of a
// template, it returns the one that was rendered.
func (t Template) FindCommand(parts ...string) int {
	lines := t.FindAll(parts...)
	if len(lines) < 2 {
		return only(lines)
	}
	spec := kube.PodSpec(t.Manifest.Ref, t.Manifest.Body)
	if spec == nil {
		return -1
	}
	rendered := kube.CommandText(spec)
	return only(keepIf(lines, func(line int) bool { return gotemplate.MayRender(strings.TrimPrefix(t.Text(line), "- "), rendered) }))
}

// Keyed returns the lines outside the object's metadata that have a key, at any depth.
func (t Template) Keyed(key string) []int {
	metadata := t.Block(t.Path("metadata"))
	return t.linesWhere(func(line int) bool { return t.Key(line) == key && !slices.Contains(metadata, line) })
}

// References returns the lines outside the metadata that may have rendered the name of another object. It looks at the
// lines with one of the keys, and at the "name" under each of them.
func (t Template) References(name string, keys ...string) []int {
	var lines []int
	for _, key := range keys {
		for _, line := range t.Keyed(key) {
			lines = append(append(lines, t.Children(line, "name")...), line)
		}
	}
	return keepIf(lines, func(line int) bool {
		written := Unquote(t.Value(line))
		return written != "" && gotemplate.MayRender(written, name)
	})
}

// NamespaceLine picks, from the lines of several branches, the one that rendered a namespace.
func (t Template) NamespaceLine(lines []int, namespace string) int {
	return t.lineWithValue(lines, namespace)
}

// lineWithValue returns the line if there is only one. Of several lines, it returns the first that
// has value as its literal value, or -1.
func (t Template) lineWithValue(lines []int, value string) int {
	for _, line := range lines {
		if len(lines) == 1 || Unquote(t.Value(line)) == value {
			return line
		}
	}
	return -1
}

// PodSpec returns the line of the "spec:" of a workload's pod.
func (t Template) PodSpec() int {
	if !t.found() {
		return -1
	}
	path, _ := kube.PodPath(kube.KindOf(t.Manifest.Ref))
	return t.Path(append(path, "spec")...)
}
