// Package gotemplate reads the Go templates of a chart with the parser of the standard library, and never executes them.
// It says where actions begin and end, under which conditions a line is rendered, where named templates are defined and
// included, which line an object came from, and which values a file uses. No other package looks for the structure of
// a template in its text, apart from package trace below it, which executes templates.
//
// Lines count from 0, and offsets are in bytes.
package gotemplate

import (
	"cmp"
	"maps"
	"slices"
	"sort"
	"strings"
	"text/template/parse"

	"k8s.io/utils/lru"
)

// Template is one file of a chart. It is immutable.
type Template struct {
	text       string
	lines      []string
	lineStarts []int
	actions    []*Action
	// trees holds the file's own content and each named template that it defines, in the order of their positions.
	trees []*parse.Tree
	err   error
}

// fileTreeName is the name of the tree with a file's own content. It shows in the parser's errors.
const fileTreeName = "(file)"

// Parse reads the text of a template. It accepts calls of any function, since Helm's are not known here.
func Parse(text string) (*Template, error) {
	t := Read(text)
	if t.err != nil {
		return nil, t.err
	}
	return t, nil
}

// Read is like Parse, but it also returns a template for text that does not parse, such as a masked file from a
// recording. Such a template knows its lines and where its actions are, but nothing about what they evaluate.
func Read(text string) *Template {
	if known, isKnown := recentlyRead.Get(text); isKnown {
		return known.(*Template)
	}
	t := read(text)
	recentlyRead.Add(text, t)
	return t
}

// recentlyRead holds templates by their text, since each of a chart's many renders has the same ones.
var recentlyRead = lru.New(1024)

func read(text string) *Template {
	t := scan(text)
	parser := parse.New(fileTreeName)
	parser.Mode = parse.SkipFuncCheck
	trees := map[string]*parse.Tree{}
	if _, t.err = parser.Parse(t.text, "", "", trees); t.err != nil {
		return t
	}
	t.trees = slices.SortedFunc(maps.Values(trees), func(a, b *parse.Tree) int {
		return cmp.Or(cmp.Compare(a.Root.Pos, b.Root.Pos), cmp.Compare(a.Name, b.Name))
	})
	for _, tree := range t.trees {
		t.attachNodes(tree.Root)
	}
	return t
}

// ReadFile reads a file of a chart or a plain manifest, given its path. Helm renders only what is in a templates folder,
// so braces in any other file are ordinary text.
func ReadFile(path, text string) *Template {
	text = strings.ReplaceAll(text, "\r\n", "\n")
	if strings.Contains("/"+path, "/templates/") {
		return Read(text)
	}
	return splitLines(text)
}

func splitLines(text string) *Template {
	t := &Template{text: text, lines: strings.Split(text, "\n")}
	t.lineStarts = make([]int, len(t.lines))
	for i := 1; i < len(t.lines); i++ {
		t.lineStarts[i] = t.lineStarts[i-1] + len(t.lines[i-1]) + 1
	}
	return t
}

// attachNodes gives each action the node that the parser made of it.
func (t *Template) attachNodes(list *parse.ListNode) {
	if list == nil {
		return
	}
	for _, node := range list.Nodes {
		if action := t.actionAt(int(node.Position())); action != nil && node.Type() != parse.NodeText {
			action.setNode(node)
		}
		if branch := BranchNode(node); branch != nil {
			t.attachNodes(branch.List)
			t.attachNodes(branch.ElseList)
		}
	}
}

// BranchNode returns what the nodes of if, with and range have in common, or nil for any other node.
func BranchNode(node parse.Node) *parse.BranchNode {
	switch node := node.(type) {
	case *parse.IfNode:
		return &node.BranchNode
	case *parse.WithNode:
		return &node.BranchNode
	case *parse.RangeNode:
		return &node.BranchNode
	}
	return nil
}

// Err returns the parser's error, or nil if the text parses.
func (t *Template) Err() error { return t.err }

// Text returns the whole text.
func (t *Template) Text() string { return t.text }

// Lines returns the lines of the text. The caller must not change them.
func (t *Template) Lines() []string { return t.lines }

// LineStart returns the offset at which a line begins.
func (t *Template) LineStart(line int) int { return t.lineStarts[line] }

// LineEnd returns the offset of the newline that ends a line.
func (t *Template) LineEnd(line int) int { return t.lineStarts[line] + len(t.lines[line]) }

// Actions returns all actions in their order. The caller must not change them.
func (t *Template) Actions() []*Action { return t.actions }

// ActionsIn returns the actions that lie wholly or partly on the lines from first to last.
func (t *Template) ActionsIn(first, last int) []*Action {
	from := sort.Search(len(t.actions), func(i int) bool { return t.actions[i].LastLine >= first })
	to := sort.Search(len(t.actions), func(i int) bool { return t.actions[i].FirstLine > last })
	return t.actions[from:max(from, to):max(from, to)]
}

// ActionsOn returns the actions that lie wholly or partly on a line.
func (t *Template) ActionsOn(line int) []*Action { return t.ActionsIn(line, line) }

// countEndedBy returns how many actions end at or before an offset.
func (t *Template) countEndedBy(offset int) int {
	return sort.Search(len(t.actions), func(i int) bool { return t.actions[i].End > offset })
}

// actionAt returns the action that covers an offset, or nil.
func (t *Template) actionAt(offset int) *Action {
	if i := t.countEndedBy(offset); i < len(t.actions) && t.actions[i].Start <= offset {
		return t.actions[i]
	}
	return nil
}

// Content returns a line without the actions that write nothing. What remains is its literal text and the output actions
// that begin on it.
func (t *Template) Content(line int) string {
	actions := t.ActionsOn(line)
	if len(actions) == 0 {
		return t.lines[line]
	}
	var content strings.Builder
	at, end := t.LineStart(line), t.LineEnd(line)
	for _, action := range actions {
		if action.Kind != Output || action.FirstLine < line {
			content.WriteString(t.text[at:max(at, action.Start)])
			at = min(action.End, end)
		}
	}
	content.WriteString(t.text[at:end])
	return content.String()
}

// TrimsNextLine reports whether a line ends in an action that removes the newline and the indentation after it.
func (t *Template) TrimsNextLine(line int) bool {
	actions := t.ActionsOn(line)
	if len(actions) == 0 {
		return false
	}
	last := actions[len(actions)-1]
	return last.TrimsAfter() && last.LastLine == line && strings.TrimSpace(t.text[last.End:t.LineEnd(line)]) == ""
}

// BeginsLine reports whether only spaces precede an action on its line.
func (t *Template) BeginsLine(action *Action) bool {
	return strings.TrimSpace(t.text[t.LineStart(action.FirstLine):action.Start]) == ""
}
