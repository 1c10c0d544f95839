package gotemplate

import (
	"maps"
	"slices"
	"strings"
	"text/template/parse"
)

// ValueUse says how a file uses one of the chart's values.
type ValueUse struct {
	// Path holds the keys below .Values. It is empty if the file uses all values at once, as "toYaml .Values" does.
	Path []string
	// InCondition reports whether an if, a with or a range tests the value.
	InCondition bool
	// ComparedWith holds the string literals that eq or ne compare the value with.
	ComparedWith []string
}

// ValuesUsed returns each value that the file or one of the named templates that it defines uses, sorted by path.
// It follows with, variables, and index, dig, get and hasKey as far as their keys are literals.
func (t *Template) ValuesUsed() []ValueUse {
	finder := valueFinder{uses: map[string]*ValueUse{}}
	for _, tree := range t.trees {
		finder.walk(tree.Root, scope{variables: map[string]*operand{}})
	}
	var uses []ValueUse
	for _, key := range slices.Sorted(maps.Keys(finder.uses)) {
		uses = append(uses, *finder.uses[key])
	}
	return uses
}

// operand is what is known about the result of an expression without executing it.
type operand struct {
	// paths lists the chart values that the expression may evaluate to, each as its keys below .Values.
	paths [][]string
	// inputs are further values that the result was computed from.
	inputs [][]string
	// literal is set if the expression is a string literal.
	literal *parse.StringNode
}

// maxPaths bounds the alternatives that are kept for one operand, since each assignment could double them.
const maxPaths = 64

// or returns an operand that may be either of two.
func (o operand) or(other operand) operand {
	return operand{paths: union(o.paths, other.paths), inputs: union(o.inputs, other.inputs)}
}

func union(a, b [][]string) [][]string {
	all := slices.Concat(a, b)
	slices.SortFunc(all, slices.Compare)
	all = slices.CompactFunc(all, slices.Equal)
	return all[:min(len(all), maxPaths)]
}

// field returns the operand that the given keys select from o. The key "Values" of anything that is not itself a value is
// taken for the chart's values, since named templates get the chart's context under many names, such as ".context".
func (o operand) field(keys ...string) operand {
	if len(o.paths) == 0 {
		if at := slices.Index(keys, "Values"); at >= 0 {
			return operand{paths: [][]string{slices.Clone(keys[at+1:])}}
		}
	}
	selected := operand{inputs: o.inputs}
	for _, path := range o.paths {
		selected.paths = append(selected.paths, slices.Concat(path, keys))
	}
	return selected
}

// scope holds what the dot and the variables stand for at one place in a template.
type scope struct {
	dot       operand
	variables map[string]*operand
}

func (s scope) nested() scope { return scope{dot: s.dot, variables: maps.Clone(s.variables)} }

// bind gives a pipeline's result to the variables that the pipeline declares or assigns to.
func (s scope) bind(pipe *parse.PipeNode, result operand) {
	for _, variable := range pipe.Decl {
		name := variable.Ident[0]
		if earlier := s.variables[name]; earlier != nil && pipe.IsAssign {
			*earlier = earlier.or(result)
		} else {
			s.variables[name] = new(result)
		}
	}
}

// valueFinder collects the uses of values while it walks a template.
type valueFinder struct {
	uses map[string]*ValueUse
}

// use records that the values at the given paths are used, and returns the ValueUse of each.
func (f valueFinder) use(paths [][]string) []*ValueUse {
	var uses []*ValueUse
	for _, path := range paths {
		key := strings.Join(path, "\x00")
		if f.uses[key] == nil {
			f.uses[key] = &ValueUse{Path: path}
		}
		uses = append(uses, f.uses[key])
	}
	return uses
}

func (f valueFinder) walk(list *parse.ListNode, s scope) {
	if list == nil {
		return
	}
	for _, node := range list.Nodes {
		switch node := node.(type) {
		case *parse.ActionNode:
			result := f.pipeline(node.Pipe, s)
			if len(node.Pipe.Decl) == 0 {
				f.use(result.paths)
			}
		case *parse.TemplateNode:
			f.use(f.pipeline(node.Pipe, s).paths)
		case *parse.IfNode, *parse.WithNode, *parse.RangeNode:
			f.branch(BranchNode(node), s)
		}
	}
}

func (f valueFinder) branch(node *parse.BranchNode, outer scope) {
	s := outer.nested()
	tested := f.pipeline(node.Pipe, s)
	for _, use := range f.use(slices.Concat(tested.paths, tested.inputs)) {
		use.InCondition = true
	}
	body := s.nested()
	switch node.NodeType {
	case parse.NodeWith:
		body.dot = tested
	case parse.NodeRange:
		// An element has no path of its own.
		body.dot = operand{}
		body.bind(node.Pipe, operand{})
	}
	f.walk(node.List, body)
	f.walk(node.ElseList, s)
}

func (f valueFinder) pipeline(pipe *parse.PipeNode, s scope) operand {
	if pipe == nil {
		return operand{}
	}
	var result operand
	for i, command := range pipe.Cmds {
		var arguments []operand
		for _, node := range command.Args[1:] {
			arguments = append(arguments, f.evaluate(node, s))
		}
		if i > 0 {
			arguments = append(arguments, result)
		}
		if function, isFunction := command.Args[0].(*parse.IdentifierNode); isFunction {
			result = f.call(function.Ident, arguments)
		} else if len(arguments) > 0 { // a method, such as .Files.Get
			result = f.computed(arguments)
		} else {
			result = f.evaluate(command.Args[0], s)
		}
	}
	s.bind(pipe, result)
	return result
}

func (f valueFinder) evaluate(node parse.Node, s scope) operand {
	switch node := node.(type) {
	case *parse.StringNode:
		return operand{literal: node}
	case *parse.DotNode:
		return s.dot
	case *parse.FieldNode:
		return s.dot.field(node.Ident...)
	case *parse.ChainNode:
		return f.evaluate(node.Node, s).field(node.Field...)
	case *parse.PipeNode:
		return f.pipeline(node, s)
	case *parse.VariableNode:
		var variable operand
		if known := s.variables[node.Ident[0]]; known != nil {
			variable = *known
		}
		if len(node.Ident) == 1 {
			return variable
		}
		return variable.field(node.Ident[1:]...)
	}
	return operand{}
}

// passThrough lists the functions that return one of their arguments, unchanged or nearly so.
var passThrough = []string{
	"default", "coalesce", "required", "ternary", "or", "and", "deepCopy", "merge", "mergeOverwrite",
	"toString", "lower", "upper", "trim",
}

func (f valueFinder) call(function string, arguments []operand) operand {
	count := len(arguments)
	switch {
	case count >= 2 && slices.Contains([]string{"index", "get", "hasKey"}, function):
		return f.lookUp(arguments[0], arguments[1:])
	case count >= 3 && function == "dig": // dig KEY... DEFAULT MAP
		return f.lookUp(arguments[count-1], arguments[:count-2]).or(arguments[count-2])
	case function == "eq" || function == "ne":
		f.noteComparisons(arguments)
	case slices.Contains(passThrough, function):
		var result operand
		for _, argument := range arguments {
			f.use(argument.paths)
			result = result.or(argument)
		}
		return result
	}
	return f.computed(arguments)
}

// computed returns the operand for a function call whose result is derived from its arguments, but is not one of them.
func (f valueFinder) computed(arguments []operand) operand {
	var result operand
	for _, argument := range arguments {
		f.use(argument.paths)
		result.inputs = union(result.inputs, slices.Concat(argument.paths, argument.inputs))
	}
	return result
}

// lookUp returns the operand that keys select from a map. If a key is not a literal, it could select any entry, so the whole
// map at that level counts as used.
func (f valueFinder) lookUp(container operand, keys []operand) operand {
	for i, key := range keys {
		if key.literal == nil {
			return f.computed(slices.Concat([]operand{container}, keys[i:]))
		}
		container = container.field(key.literal.Text)
	}
	return container
}

// noteComparisons handles eq and ne, which compare their first argument with each of the others.
func (f valueFinder) noteComparisons(arguments []operand) {
	note := func(value, other operand) {
		for _, use := range f.use(value.paths) {
			if other.literal != nil && !slices.Contains(use.ComparedWith, other.literal.Text) {
				use.ComparedWith = append(use.ComparedWith, other.literal.Text)
			}
		}
	}
	for i := 1; i < len(arguments); i++ {
		note(arguments[0], arguments[i])
		note(arguments[i], arguments[0])
	}
}
