// Package gotemplate reads the Go templates of a chart with the parser of the standard library, and never executes them.
// No other package looks for the structure of a template in its text.
package gotemplate

import (
	"cmp"
	"maps"
	"slices"
	"text/template/parse"
)

// Template is one parsed file of a chart. It is immutable.
type Template struct {
	text string
	// trees holds the file's own content and each named template that it defines, in the order of their positions.
	trees []*parse.Tree
}

// fileTreeName is the name of the tree with a file's own content. It shows in the parser's errors.
const fileTreeName = "(file)"

// Parse reads the text of a template file. It accepts calls of any function, since Helm's are not known here.
func Parse(text string) (*Template, error) {
	parser := parse.New(fileTreeName)
	parser.Mode = parse.SkipFuncCheck | parse.ParseComments
	trees := map[string]*parse.Tree{}
	if _, err := parser.Parse(text, "", "", trees); err != nil {
		return nil, err
	}
	byPosition := func(a, b *parse.Tree) int {
		return cmp.Or(cmp.Compare(a.Root.Pos, b.Root.Pos), cmp.Compare(a.Name, b.Name))
	}
	return &Template{text: text, trees: slices.SortedFunc(maps.Values(trees), byPosition)}, nil
}
