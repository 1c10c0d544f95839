package edit

import (
	"regexp"
	"slices"
	"strings"
)

// includeDepth bounds the way through named templates, which may include themselves.
const includeDepth = 3

var (
	includes = regexp.MustCompile(`\b(?:include|template)\s+("[^"]+")`)
	control  = regexp.MustCompile(`\{\{-?\s*(if|with|range|define|block|end)\b`)
)

// included returns the named templates that some lines include, the nearest first.
func (t Template) included(from, to, depth int) (all []Template) {
	for _, m := range includes.FindAllStringSubmatch(strings.Join(t.lines[from:to], "\n"), -1) {
		if named, found := t.named(m[1]); found {
			all = append(all, named)
		}
	}
	for _, named := range all {
		if depth > 1 {
			all = append(all, named.included(named.from, named.to, depth-1)...)
		}
	}
	return all
}

// named finds the body of a named template, given its name in quotes.
func (t Template) named(name string) (Template, bool) {
	for _, file := range t.files.Names() {
		lines := t.files.Lines(file)
		start := slices.IndexFunc(lines, func(line string) bool { return strings.Contains(line, "define "+name) })
		if start < 0 {
			continue
		}
		named := Template{Manifest: t.Manifest, files: t.files, file: file, lines: lines, from: start + 1, kind: start + 1, fragment: true}
		named.to = max(named.closedBy(start), named.from)
		return named, true
	}
	return Template{}, false
}

// blocks returns the actions that are open after a line, given those that were before it.
func blocks(open []string, line string) []string {
	for _, m := range control.FindAllStringSubmatch(line, -1) {
		if m[1] != "end" {
			open = append(open, m[1])
		} else if len(open) > 0 {
			open = open[:len(open)-1]
		}
	}
	return open
}

// rebound reports whether the dot is something else than the chart's root after a line, so that only "$" leads there.
func (t Template) rebound(line int) bool {
	var open []string
	for _, text := range t.lines[max(0, line-2000) : line+1] {
		if strings.Contains(text, "{{") {
			open = blocks(open, text)
		}
	}
	return slices.Contains(open, "with") || slices.Contains(open, "range")
}

var (
	rootField = regexp.MustCompile(`([{\s(])\.(Release|Values|Chart|Capabilities)\b`)
	rootDot   = regexp.MustCompile(`\b((?:include|template) "[^"]+") \.( |\))`)
)

func fromRoot(line string) string {
	return action.ReplaceAllStringFunc(line, func(text string) string {
		return rootDot.ReplaceAllString(rootField.ReplaceAllString(text, "${1}$$.${2}"), "${1} $$${2}")
	})
}

// span returns the lines from a key to the end of its value, actions included.
func (t Template) span(key int) (from, to int) {
	if key < 0 {
		return 0, 0
	}
	for to = key + 1; to < t.to; to++ {
		text := t.Text(to)
		deeper := indent(t.lines[to]) > keyIndent(t.lines[key]) || indent(t.lines[to]) == keyIndent(t.lines[key]) && strings.HasPrefix(text, "- ")
		if text != "" && !deeper && !strings.HasPrefix(text, "{{") && !strings.HasPrefix(text, "#") {
			break
		}
	}
	return key, to
}

var valuesPath = regexp.MustCompile(`\.Values((?:\.\w+)+)`)

// inValues returns values.yaml and the line of the key there that a template's key takes its value from.
func (t Template) inValues(key int) (Template, int) {
	from, to := t.span(key)
	if t.Conditional(key) {
		from--
	}
	return t.valueOf(strings.Join(t.lines[from:to], "\n"))
}

// valueOf returns values.yaml and the line there of the last value that a text names, or -1.
func (t Template) valueOf(text string) (Template, int) {
	path := valuesPath.FindAllStringSubmatch(text, -1)
	file := t.file[:max(0, strings.LastIndex(t.file, "templates/"))] + "values.yaml"
	values := Template{Manifest: t.Manifest, files: t.files, file: file, lines: t.files.Lines(file)}
	values.to = len(values.lines)
	values.kind = slices.IndexFunc(values.lines, func(line string) bool { return line != "" && indent(line) == 0 && line[0] != '#' && line[0] != '-' })
	if len(path) == 0 || values.kind < 0 {
		return values, -1
	}
	return values, values.Path(strings.Split(path[len(path)-1][1], ".")[1:]...)
}

// SwitchOn has a template render a key that is behind a condition, with a value for one of its children,
// by way of values.yaml. It returns nothing where that takes more than a flag there, and that value.
func (t Template) SwitchOn(key int, child, value string) []Change {
	children := t.Children(key, child)
	if !t.Conditional(key) || len(children) != 1 {
		return nil
	}
	values, flag := t.valueOf(t.lines[key-1])
	if flag < 0 || values.Value(flag) != "false" {
		return nil
	}
	changes := []Change{values.SetValue(flag, "true")}
	if _, line := t.valueOf(t.lines[children[0]]); line >= 0 {
		if values.Value(line) != value {
			changes = append(changes, values.SetValue(line, value))
		}
	} else if t.Value(children[0]) != value {
		return nil
	}
	return changes
}

// Conditions returns the "if" actions around the object, the outermost first, if they would hold in another file of the chart.
func (t Template) Conditions() (actions []string) {
	if t.lines == nil || !strings.HasPrefix(t.file, "templates/") {
		return nil
	}
	for line := range t.kind {
		text := t.Text(line)
		if strings.HasPrefix(text, "{{") && slices.Equal(blocks(nil, text), []string{"if"}) && t.closedBy(line) > t.kind && !t.rebound(line) && !variable.MatchString(text) &&
			strings.Count(text, "{{") == 1 && !slices.ContainsFunc(t.lines[line:t.kind], elseAction.MatchString) {
			actions = append(actions, strings.Replace(text, " -}}", " }}", 1))
		}
	}
	return actions
}

var elseAction = regexp.MustCompile(`\{\{-?\s*else\b`)
