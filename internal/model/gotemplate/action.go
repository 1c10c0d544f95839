package gotemplate

import (
	"slices"
	"strings"
	"text/template/parse"
)

// Kind says what an action does.
type Kind int

// The kinds of actions.
const (
	// Output writes a value or a named template. No other kind writes anything.
	Output Kind = iota
	// Statement is an assignment, a break or a continue.
	Statement
	Comment
	If
	With
	Range
	// Define is a define or a block.
	Define
	// Else is a plain else, an "else if" or an "else with".
	Else
	End
)

// Action is one pair of double braces and what is between them.
type Action struct {
	// Text includes the braces.
	Text string
	Kind Kind
	// Start and End are the offsets of Text.
	Start, End          int
	FirstLine, LastLine int
	// Branch is the innermost branch that is open after the action.
	Branch *Branch

	// node and pipe are nil where the parser has none: for an else, an end, a define, and in a text that does not parse.
	node parse.Node
	pipe *parse.PipeNode
}

func (a *Action) setNode(node parse.Node) {
	a.node = node
	switch node := node.(type) {
	case *parse.ActionNode:
		a.pipe = node.Pipe
		if len(node.Pipe.Decl) > 0 {
			a.Kind = Statement
		}
	case *parse.TemplateNode:
		a.pipe = node.Pipe
	default:
		if branch := BranchNode(node); branch != nil {
			a.pipe = branch.Pipe
		}
	}
}

const whitespace = " \t\r\n"

// TrimsBefore reports whether the action begins with "{{- ", which removes the whitespace before it.
func (a *Action) TrimsBefore() bool {
	rest, hasDash := strings.CutPrefix(a.Text, leftDelimiter+"-")
	return hasDash && strings.TrimLeft(rest, whitespace) != rest
}

// TrimsAfter reports whether the action ends with " -}}", which removes the whitespace after it.
func (a *Action) TrimsAfter() bool {
	rest, hasDash := strings.CutSuffix(a.Text, "-"+rightDelimiter)
	return hasDash && strings.TrimRight(rest, whitespace) != rest
}

// Source returns the action without its braces, its trim markers and the spaces next to them.
func (a *Action) Source() string {
	source := strings.TrimSuffix(strings.TrimPrefix(a.Text, leftDelimiter), rightDelimiter)
	if a.TrimsBefore() {
		source = strings.TrimPrefix(source, "-")
	}
	if a.TrimsAfter() {
		source = strings.TrimSuffix(source, "-")
	}
	return strings.TrimSpace(source)
}

// Format returns the text of an action with the given source and trim markers.
func Format(source string, trimsBefore, trimsAfter bool) string {
	left, right := leftDelimiter, rightDelimiter
	if trimsBefore {
		left += "-"
	}
	if trimsAfter {
		right = "-" + right
	}
	return left + " " + source + " " + right
}

// visitCommands calls visit for each command of a pipeline, also for those in parentheses.
func visitCommands(node parse.Node, visit func(*parse.CommandNode)) {
	switch node := node.(type) {
	case *parse.ChainNode:
		visitCommands(node.Node, visit)
	case *parse.PipeNode:
		if node == nil {
			return
		}
		for _, command := range node.Cmds {
			visit(command)
			for _, argument := range command.Args {
				visitCommands(argument, visit)
			}
		}
	}
}

// functionName returns the function that a command calls, or "".
func functionName(command *parse.CommandNode) string {
	if function, isFunction := command.Args[0].(*parse.IdentifierNode); isFunction {
		return function.Ident
	}
	return ""
}

// Call is one call of a function.
type Call struct {
	// Arguments holds the source text of each argument, so a string literal keeps its quotes. An argument that is piped in
	// with "|" is not included.
	Arguments []string
}

// Calls returns the action's calls of any of the given functions. A {{ template }} action counts as a call of "template".
func (a *Action) Calls(functions ...string) []Call {
	var calls []Call
	if _, isTemplate := a.node.(*parse.TemplateNode); isTemplate && slices.Contains(functions, "template") {
		calls = append(calls, Call{})
	}
	visitCommands(a.pipe, func(command *parse.CommandNode) {
		if !slices.Contains(functions, functionName(command)) {
			return
		}
		var call Call
		for _, argument := range command.Args[1:] {
			call.Arguments = append(call.Arguments, argument.String())
		}
		calls = append(calls, call)
	})
	return calls
}

// FindCalls returns the calls of any of the given functions in the text of a template. That includes calls in a string
// literal that is itself a template, since tpl may render it.
func FindCalls(text string, functions ...string) []Call {
	if !slices.ContainsFunc(functions, func(function string) bool { return strings.Contains(text, function) }) {
		return nil // this avoids parsing most files
	}
	var calls []Call
	for _, action := range Read(text).actions {
		calls = append(calls, action.Calls(functions...)...)
		visitCommands(action.pipe, func(command *parse.CommandNode) {
			for _, argument := range command.Args {
				if literal, isString := argument.(*parse.StringNode); isString && HasAction(literal.Text) {
					calls = append(calls, FindCalls(literal.Text, functions...)...)
				}
			}
		})
	}
	return calls
}

// CallsLookup reports whether the text of a template calls lookup, with which Helm reads the cluster.
func CallsLookup(text string) bool { return len(FindCalls(text, "lookup")) > 0 }

// Includes returns the named templates that the action renders, as far as their names are literals.
func (a *Action) Includes() []string {
	var names []string
	if node, isTemplate := a.node.(*parse.TemplateNode); isTemplate {
		names = append(names, node.Name)
	}
	visitCommands(a.pipe, func(command *parse.CommandNode) {
		if functionName(command) != "include" || len(command.Args) < 2 {
			return
		}
		if name, isLiteral := command.Args[1].(*parse.StringNode); isLiteral {
			names = append(names, name.Text)
		}
	})
	return names
}

// Inputs returns the fields and variables that the action reads, such as ".Values.a", "$name" and ".".
func (a *Action) Inputs() []string {
	var inputs []string
	visitCommands(a.pipe, func(command *parse.CommandNode) {
		for _, argument := range command.Args {
			switch argument.(type) {
			case *parse.DotNode, *parse.FieldNode, *parse.VariableNode:
				inputs = append(inputs, argument.String())
			}
		}
	})
	return inputs
}

// Variables returns the variables that the action reads, apart from "$".
func (a *Action) Variables() []string {
	var names []string
	for _, input := range a.Inputs() {
		if name, _, _ := strings.Cut(input, "."); len(name) > len("$") {
			names = append(names, name)
		}
	}
	return names
}

// Assigns reports whether the action declares a variable or assigns to it.
func (a *Action) Assigns(variable string) bool {
	return a.pipe != nil && slices.ContainsFunc(a.pipe.Decl, func(v *parse.VariableNode) bool { return v.Ident[0] == variable })
}

// ValuePaths returns the keys below .Values of each value that the action names directly, such as ["image", "tag"] for
// .Values.image.tag.
func (a *Action) ValuePaths() [][]string {
	var paths [][]string
	for _, input := range a.Inputs() {
		if _, path, isValue := strings.Cut(input, ".Values."); isValue {
			paths = append(paths, strings.Split(path, "."))
		}
	}
	return paths
}
