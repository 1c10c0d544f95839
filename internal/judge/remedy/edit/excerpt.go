package edit

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/lifecycle/lifecycle/internal/model/kube"
)

var (
	variable = regexp.MustCompile(`\$\w`)
	depthArg = regexp.MustCompile(`\b(n?indent) (\d+)`)
)

// PodSpec returns the line of the "spec:" of a workload's pod.
func (t Template) PodSpec() int {
	if t.lines == nil {
		return -1
	}
	path, _ := kube.PodPath(kube.KindOf(t.Manifest.Ref))
	return t.Path(append(path, "spec")...)
}

// CopyField gives a pod's spec a field as another workload's template writes it, with the action
// around it. Where that cannot be lifted out, it writes the rendered value, which is JSON.
func (t Template) CopyField(from Template, field, rendered string) Change {
	spec := t.PodSpec()
	inside := t.Block(spec)
	if len(inside) == 0 || len(t.Children(spec, field)) > 0 { // a second one would be a duplicate key
		return t.Place(append(t.Children(spec, field), spec)[0])
	}
	if lines := from.excerpt(field, indent(t.lines[inside[0]])); lines != nil {
		return t.Nest(spec, lines...)
	}
	return t.Nest(spec, field+": "+rendered)
}

// excerpt returns the lines of a field of the pod's spec, without their indentation and made to stand at a depth.
func (t Template) excerpt(field string, depth int) (lines []string) {
	found := t.Children(t.PodSpec(), field)
	if len(found) != 1 || t.rebound(max(found[0]-2, 0)) {
		return nil
	}
	key := found[0]
	first, last, own := key, key, indent(t.lines[key])
	for last+1 < t.to && !t.beside(last+1, own) {
		last++
	}
	if last+1 < t.to && t.closes(key, last+1) {
		first, last = first-1, last+1
	}
	text := strings.Join(t.lines[first:last+1], "\n")
	if variable.MatchString(text) || len(blocks([]string{"outer"}, text)) != 1 || first == key && t.Conditional(key) {
		return nil
	}
	for line := range strings.SplitSeq(text, "\n") {
		lines = append(lines, depthArg.ReplaceAllStringFunc(line[min(own, indent(line)):], func(call string) string {
			name, number, _ := strings.Cut(call, " ")
			by, _ := strconv.Atoi(number) // it is digits
			return fmt.Sprint(name, " ", by+depth-own)
		}))
	}
	return lines
}

// beside reports whether a line is no part of the value of a key at a depth.
func (t Template) beside(line, depth int) bool {
	switch text := t.Text(line); {
	case text == "", strings.HasPrefix(text, "#"):
		return true
	case strings.HasPrefix(text, "{{"):
		return indent(t.lines[line]) <= depth && (control.MatchString(text) || !t.valueFollows(line))
	case strings.HasPrefix(text, "- "):
		return indent(t.lines[line]) < depth
	}
	return indent(t.lines[line]) <= depth
}

// valueFollows reports whether a line comes right after a key without a value.
func (t Template) valueFollows(line int) bool { return strings.HasSuffix(t.Text(line-1), ":") }

// NameLine returns the line that an object's name was rendered from: among branches, the first that fits.
func (t Template) NameLine() int {
	lines := t.Children(t.Path("metadata"), "name")
	for _, line := range lines {
		if len(lines) == 1 || renders(Unquote(t.Value(line)), t.Manifest.Name) {
			return line
		}
	}
	return -1
}

// NameExpression returns how an object's name is written, if that holds in any template of its chart.
func (t Template) NameExpression() string {
	if name := t.WrittenName(); !variable.MatchString(name) && (name == "" || !t.rebound(t.NameLine())) {
		return name
	}
	return ""
}

// WrittenName returns how an object's name is written, if text can be added to that.
func (t Template) WrittenName() string {
	if line := t.NameLine(); line >= 0 && !strings.Contains(t.Value(line), "quote") {
		return unquoted(t.Value(line))
	}
	return ""
}
