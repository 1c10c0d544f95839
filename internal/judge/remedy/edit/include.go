package edit

import (
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/internal/model/gotemplate"
	"github.com/lifecycle/lifecycle/internal/sys/ordered"
)

// maxIncludeDepth limits how deeply includes are followed, since named templates may include themselves.
const maxIncludeDepth = 3

// included returns the named templates that lines[from:to] include, directly or through others, the nearest first.
func (t Template) included(from, to int) []Template {
	var all []Template
	var seen []string
	names := t.includedNames(from, to)
	for range maxIncludeDepth {
		var deeper []string
		for _, name := range ordered.Without(names, seen) {
			if named := t.namedTemplate(name); named.found() {
				all = append(all, named)
				deeper = ordered.Add(deeper, named.includedNames(named.from, named.to)...)
			}
		}
		seen = append(seen, names...)
		names = deeper
	}
	return all
}

func (t Template) includedNames(from, to int) []string {
	var names []string
	for _, action := range t.parsed.ActionsIn(from, to-1) {
		names = ordered.Add(names, action.Includes()...)
	}
	return names
}

// filesMentioning returns the known files of the chart whose text contains a name.
func (t Template) filesMentioning(name string) []Template {
	var files []Template
	for _, file := range t.files.Names() {
		if opened := t.openFile(file); strings.Contains(opened.parsed.Text(), name) {
			files = append(files, opened)
		}
	}
	return files
}

// namedTemplate returns the lines of a named template from its define to its end, or the zero Template. If charts define the
// name twice, it picks the same definition as Helm: the one in the file that is nearest to the top chart.
func (t Template) namedTemplate(name string) Template {
	if name == "" {
		return Template{}
	}
	files := t.filesMentioning(name)
	slices.SortStableFunc(files, func(a, b Template) int { return strings.Count(a.file, "/") - strings.Count(b.file, "/") })
	for _, file := range files {
		if block := file.parsed.Definition(name); block != nil {
			file.from = block.Branches[0].Opener.LastLine
			file.to = block.End.FirstLine + 1
			file.kindLine = file.from
			file.isFragment = true
			return file
		}
	}
	return Template{}
}

// rendersOtherObjects reports whether the object's text may also render objects with other names: in another iteration of a
// range, or because it is in a named template that is included more than once.
func (t Template) rendersOtherObjects() bool {
	branch := t.parsed.BranchOf(t.kindLine)
	for _, around := range branch.Enclosing() {
		// A range over a literal list renders the same objects under all values, so the tested rendering shows who else is affected.
		if around.Opener.Kind == gotemplate.Range && len(around.Opener.Inputs()) > 0 && t.nameDependsOn(around) {
			return true
		}
	}
	return t.isIncludedRepeatedly(branch.DefinedName(), maxIncludeDepth)
}

// nameDependsOn reports whether the object's name reads the dot of a range, or a variable that is set within the range.
func (t Template) nameDependsOn(loop *gotemplate.Branch) bool {
	inLoop := t.parsed.ActionsIn(loop.Opener.FirstLine, t.to-1)
	variesInLoop := func(input string) bool {
		variable, _, _ := strings.Cut(input, ".")
		return variable == "" || slices.ContainsFunc(inLoop, func(action *gotemplate.Action) bool { return action.Assigns(variable) })
	}
	for _, line := range t.nameLines() {
		for _, action := range t.parsed.ActionsOn(line) {
			if slices.ContainsFunc(action.Inputs(), variesInLoop) {
				return true
			}
		}
	}
	return false
}

// isIncludedRepeatedly reports whether the known files may render a named template more than once.
func (t Template) isIncludedRepeatedly(name string, depth int) bool {
	if name == "" || depth == 0 {
		return false
	}
	var includes []*gotemplate.Action
	for _, file := range t.filesMentioning(name) {
		for _, action := range file.parsed.Actions() {
			if slices.Contains(action.Includes(), name) {
				includes = append(includes, action)
			}
		}
	}
	if len(includes) != 1 {
		return len(includes) > 1
	}
	branch := includes[0].Branch
	inRange := slices.ContainsFunc(branch.Enclosing(), func(b *gotemplate.Branch) bool { return b.Opener.Kind == gotemplate.Range })
	return inRange || t.isIncludedRepeatedly(branch.DefinedName(), depth-1)
}
