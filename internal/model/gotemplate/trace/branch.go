package trace

import (
	"fmt"
	"slices"
	"strings"
	"text/template/parse"

	"github.com/lifecycle/lifecycle/internal/model/gotemplate"
)

// Marks is a set of properties of a text. The caller of Branches defines them.
type Marks uint

// Branch is the whole of a file, or a part of it that is rendered under a condition. That part may be in a named template
// that the file includes.
type Branch struct {
	File *File
	// Parent is the branch that this one lies in. It is nil for the whole file.
	Parent *Branch
	// Marks are those of the text that is rendered whenever the branch is. AllMarks add those of the branches within it.
	Marks, AllMarks Marks
	// Writes reports whether the branch has text or output of its own, and Fails whether it calls fail.
	Writes, Fails bool

	list *parse.ListNode
	// route leads from the top of the file to the branch.
	route []turn
}

// turn is one step on the way to a branch: into a block, or into a named template.
type turn struct {
	// node is the block, or the action that includes the named template.
	node parse.Node
	// list is the branch of the block that is taken.
	list *parse.ListNode
	// call is the include within the action. It is nil for a block.
	call parse.Node
}

// Condition returns the source of the branch's own condition, such as "if .Values.enabled". It is "" for a whole file.
func (b *Branch) Condition() string {
	if len(b.route) == 0 {
		return ""
	}
	return b.route[len(b.route)-1].String()
}

func (t turn) String() string {
	block := gotemplate.BranchNode(t.node)
	if block == nil {
		return t.node.String()
	}
	keyword := map[parse.NodeType]string{parse.NodeIf: "if", parse.NodeWith: "with", parse.NodeRange: "range"}[block.NodeType]
	if t.list == block.ElseList {
		keyword = "the else of " + keyword
	}
	return keyword + " " + block.Pipe.String()
}

// Place returns the file and the line, counted from 1, of the branch's condition. A whole file has the line 0.
func (b *Branch) Place() (file string, line int) {
	if len(b.route) == 0 {
		return b.File.Name, 0
	}
	// The location is "FILE:LINE:COLUMN".
	location, _ := new(parse.Tree).ErrorContext(gotemplate.BranchNode(b.route[len(b.route)-1].node).Pipe)
	location = location[:strings.LastIndex(location, ":")]
	colon := strings.LastIndex(location, ":")
	_, _ = fmt.Sscan(location[colon+1:], &line)
	return location[:colon], line
}

// Branches lists the branches of some files, each after its parent. mark gives the marks of a piece of literal text.
// The branches of a named template are listed for each file that includes it if it has marks, and otherwise once for each chart.
func (p *Program) Branches(files []*File, mark func(text string) Marks) []*Branch {
	l := &lister{Program: p, mark: mark, marks: map[*parse.ListNode]*listMarks{}, listed: map[listing]bool{}}
	for _, file := range files {
		l.addBranch(file, nil, file.root, nil)
	}
	return l.branches
}

type lister struct {
	*Program
	mark     func(string) Marks
	marks    map[*parse.ListNode]*listMarks
	listed   map[listing]bool
	branches []*Branch
}

type listMarks struct {
	own, all      Marks
	writes, fails bool
}

// listing is a named template as one chart or one file includes it.
type listing struct {
	name  string
	chart *Chart
	file  *File
}

func (l *lister) addBranch(file *File, parent *Branch, list *parse.ListNode, route []turn) {
	marks := l.marksOf(list)
	b := &Branch{File: file, Parent: parent, Marks: marks.own, AllMarks: marks.all, list: list, route: route}
	b.Writes, b.Fails = marks.writes, marks.fails
	l.branches = append(l.branches, b)
	l.descend(b, list, route)
}

func (l *lister) descend(b *Branch, list *parse.ListNode, route []turn) {
	route = slices.Clip(route)
	for _, node := range list.Nodes {
		if block := gotemplate.BranchNode(node); block != nil {
			for _, side := range []*parse.ListNode{block.List, block.ElseList} {
				if side != nil {
					l.addBranch(b.File, b, side, append(route, turn{node: node, list: side}))
				}
			}
			continue
		}
		visit(node, func(call parse.Node) {
			if name, includes := includedName(call); includes && l.isFirstListing(name, b.File) {
				l.descend(b, l.named[name], append(route, turn{node: node, call: call}))
			}
		})
	}
}

func (l *lister) isFirstListing(name string, file *File) bool {
	if l.named[name] == nil {
		return false
	}
	id := listing{name: name, chart: file.Chart}
	if l.marksOf(l.named[name]).all != 0 {
		id.file = file
	}
	first := !l.listed[id]
	l.listed[id] = true
	return first
}

func (l *lister) marksOf(list *parse.ListNode) *listMarks {
	if known := l.marks[list]; known != nil {
		return known
	}
	marks := &listMarks{}
	l.marks[list] = marks // before it is complete, for a template that includes itself
	if list == nil {
		return marks
	}
	for _, node := range list.Nodes {
		if block := gotemplate.BranchNode(node); block != nil {
			marks.all |= l.marksOf(block.List).all | l.marksOf(block.ElseList).all
			continue
		}
		action, isAction := node.(*parse.ActionNode)
		marks.writes = marks.writes || isAction && len(action.Pipe.Decl) == 0 || node.Type() == parse.NodeTemplate
		visit(node, func(inner parse.Node) { l.addMarks(marks, inner) })
	}
	marks.all |= marks.own
	return marks
}

func (l *lister) addMarks(marks *listMarks, node parse.Node) {
	switch node := node.(type) {
	case *parse.TextNode:
		marks.own |= l.mark(string(node.Text))
		marks.writes = marks.writes || strings.Trim(string(node.Text), " \t\r\n-") != ""
	case *parse.StringNode:
		marks.own |= l.mark(node.Text)
	case *parse.IdentifierNode:
		marks.fails = marks.fails || node.Ident == "fail"
	}
	if name, includes := includedName(node); includes {
		included := l.marksOf(l.named[name])
		marks.own |= included.own
		marks.all |= included.all
	}
}
