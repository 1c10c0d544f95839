package gotemplate

import (
	"strconv"
	"strings"
)

// Block is an if, a with, a range or a define, from its first action to its end.
type Block struct {
	// Branches holds the first branch, and then one for each else.
	Branches []*Branch
	// End is nil only in a text that does not parse.
	End *Action
}

// Kind returns If, With, Range or Define.
func (b *Block) Kind() Kind { return b.Branches[0].Opener.Kind }

// HasDefault reports whether the block ends in a plain else, so that one of its branches is always rendered.
func (b *Block) HasDefault() bool { return b.Branches[len(b.Branches)-1].Opener.Source() == "else" }

// Branch is the part of a block that is rendered under one condition. A nil *Branch stands for the top level of a file,
// and all methods accept it.
type Branch struct {
	// Opener is the action after which the branch begins.
	Opener *Action
	Block  *Block
	// Parent is the branch that the block lies in.
	Parent *Branch
}

// nest links an action to the branch that is open before it, and returns the branch that is open after it.
func nest(action *Action, open *Branch) *Branch {
	switch {
	case action.Kind == If, action.Kind == With, action.Kind == Range, action.Kind == Define:
		open = &Branch{Opener: action, Block: &Block{}, Parent: open}
		open.Block.Branches = []*Branch{open}
	case action.Kind == Else && open != nil:
		open = &Branch{Opener: action, Block: open.Block, Parent: open.Parent}
		open.Block.Branches = append(open.Block.Branches, open)
	case action.Kind == End && open != nil:
		open.Block.End = action
		open = open.Parent
	}
	action.Branch = open
	return open
}

// branchAt returns the innermost branch around an offset.
func (t *Template) branchAt(offset int) *Branch {
	if ended := t.countEndedBy(offset); ended > 0 {
		return t.actions[ended-1].Branch
	}
	return nil
}

// BranchOf returns the innermost branch around the first content of a line. With its parents, that gives the conditions
// under which the line is rendered.
func (t *Template) BranchOf(line int) *Branch {
	at := t.LineStart(line)
	for _, action := range t.ActionsOn(line) {
		if action.Kind == Output || strings.TrimSpace(t.text[at:max(at, action.Start)]) != "" {
			break
		}
		at = action.End
	}
	return t.branchAt(at)
}

// BranchAfter returns the innermost branch that is open at the end of a line.
func (t *Template) BranchAfter(line int) *Branch { return t.branchAt(t.LineEnd(line)) }

// Enclosing returns the branch and all branches around it, the innermost first.
func (b *Branch) Enclosing() []*Branch {
	var branches []*Branch
	for ; b != nil; b = b.Parent {
		branches = append(branches, b)
	}
	return branches
}

// Contains reports whether another branch is this one or lies within it.
func (b *Branch) Contains(other *Branch) bool {
	return b == nil || b == other || b.Toward(other) != nil
}

// Toward returns the direct child branch of b that is inner or contains inner. It returns nil if inner does not lie within
// b.
func (b *Branch) Toward(inner *Branch) *Branch {
	for inner != nil && inner.Parent != b {
		inner = inner.Parent
	}
	return inner
}

// Shared returns the innermost branch that contains both this one and another.
func (b *Branch) Shared(other *Branch) *Branch {
	for !b.Contains(other) {
		b = b.Parent
	}
	return b
}

// DotScope returns the innermost branch, this one included, that rebinds the dot, as with and range do. It returns nil where
// the dot is what the file or the named template was called with.
func (b *Branch) DotScope() *Branch {
	for ; b != nil && b.Opener.Kind != Define; b = b.Parent {
		word, rest := cutWord(b.Opener.Source())
		if word == "else" {
			word, _ = cutWord(rest)
		}
		if word == "with" || word == "range" {
			return b
		}
	}
	return nil
}

// DefinedName returns the name of the named template that the branch is or lies in, or "".
func (b *Branch) DefinedName() string {
	for ; b != nil; b = b.Parent {
		if b.Opener.Kind == Define {
			_, rest := cutWord(b.Opener.Source())
			quoted, _ := strconv.QuotedPrefix(rest) // in a text that does not parse, the name is ""
			name, _ := strconv.Unquote(quoted)
			return name
		}
	}
	return ""
}

// Definition returns the block that defines a named template, or nil if this file has none.
func (t *Template) Definition(name string) *Block {
	for _, action := range t.actions {
		if action.Kind == Define && action.Branch.Block.End != nil && action.Branch.DefinedName() == name {
			return action.Branch.Block
		}
	}
	return nil
}
