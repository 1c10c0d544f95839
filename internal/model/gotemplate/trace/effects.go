package trace

import (
	"slices"
	"text/template/parse"

	"github.com/lifecycle/lifecycle/internal/sys/ordered"

	"github.com/lifecycle/lifecycle/internal/model/gotemplate"
)

// effects says what a node can do besides writing.
type effects struct {
	// assigns holds the variables that it assigns to, or whose maps it changes.
	assigns []string
	// mutates is set if it changes a map, and jumps if it has a break or a continue.
	mutates, jumps bool
}

// visit calls a function for a node and for all nodes within it.
func visit(node parse.Node, see func(parse.Node)) {
	var within []parse.Node
	switch node := node.(type) {
	case *parse.ListNode:
		if node == nil {
			return
		}
		within = node.Nodes
	case *parse.PipeNode:
		if node == nil {
			return
		}
		for _, command := range node.Cmds {
			within = append(within, command)
		}
	case *parse.CommandNode:
		within = node.Args
	case *parse.ChainNode:
		within = []parse.Node{node.Node}
	case *parse.ActionNode:
		within = []parse.Node{node.Pipe}
	case *parse.TemplateNode:
		within = []parse.Node{node.Pipe}
	case *parse.IfNode, *parse.WithNode, *parse.RangeNode:
		branch := gotemplate.BranchNode(node)
		within = []parse.Node{branch.Pipe, branch.List, branch.ElseList}
	}
	see(node)
	for _, inner := range within {
		visit(inner, see)
	}
}

// changedMap returns the argument whose map a node changes, or nil.
func changedMap(node parse.Node) parse.Node {
	command, isCommand := node.(*parse.CommandNode)
	if !isCommand || len(command.Args) < 2 {
		return nil
	}
	if !slices.Contains([]string{"set", "unset", "merge", "mergeOverwrite"}, plainName(functionName(command))) {
		return nil
	}
	return command.Args[1]
}

// plainVariable returns the name of a variable other than "$" that a node consists of, or "".
func plainVariable(node parse.Node) string {
	if variable, isVariable := node.(*parse.VariableNode); isVariable && len(variable.Ident) == 1 && variable.Ident[0] != "$" {
		return variable.Ident[0]
	}
	return ""
}

func (p *Program) effectsOf(node parse.Node) *effects {
	if known := p.effects[node]; known != nil {
		return known
	}
	found := &effects{}
	visit(node, func(inner parse.Node) {
		if pipe, isPipe := inner.(*parse.PipeNode); isPipe && pipe.IsAssign && pipe.Decl[0].Ident[0] != "$_" {
			found.assigns = ordered.Add(found.assigns, pipe.Decl[0].Ident[0])
		}
		changed := changedMap(inner)
		if name := plainVariable(changed); name != "" {
			found.assigns = ordered.Add(found.assigns, name)
		}
		name, includes := includedName(inner)
		found.mutates = found.mutates || changed != nil || includes && p.changesCallersMap(name)
		found.jumps = found.jumps || inner.Type() == parse.NodeBreak || inner.Type() == parse.NodeContinue
	})
	p.effects[node] = found
	return found
}

// changesCallersMap reports whether a named template changes a map other than those that it makes itself.
func (p *Program) changesCallersMap(name string) bool {
	if known, isKnown := p.escapes[name]; isKnown {
		return known
	}
	p.escapes[name] = false // for a template that includes itself
	var own []string
	escapes := false
	visit(p.named[name], func(node parse.Node) {
		if pipe, isPipe := node.(*parse.PipeNode); isPipe && len(pipe.Decl) > 0 && makesMap(pipe) {
			own = append(own, pipe.Decl[0].Ident[0])
		}
		if changed := changedMap(node); changed != nil && !makesMap(changed) && !slices.Contains(own, plainVariable(changed)) {
			escapes = true
		}
		if inner, includes := includedName(node); includes && p.changesCallersMap(inner) {
			escapes = true
		}
	})
	p.escapes[name] = escapes
	return escapes
}

// makesMap reports whether an expression gives a new map.
func makesMap(node parse.Node) bool {
	name := ""
	switch node := node.(type) {
	case *parse.IdentifierNode:
		name = node.Ident
	case *parse.PipeNode:
		name = functionName(node.Cmds[len(node.Cmds)-1])
	}
	return slices.Contains([]string{"dict", "deepCopy", "fromYaml", "fromJson", "omit", "pick"}, plainName(name))
}

// matters reports whether a node can affect what comes after it.
func (p *Program) matters(node parse.Node) bool {
	if node.Type() == parse.NodeText {
		return false
	}
	if action, isAction := node.(*parse.ActionNode); isAction && len(action.Pipe.Decl) > 0 {
		return true
	}
	found := p.effectsOf(node)
	return found.mutates || found.jumps || len(found.assigns) > 0
}
