package trace

import (
	"fmt"
	"reflect"
	"strings"
	"text/template/parse"
)

func (m *machine) pipeline(pipe *parse.PipeNode, dot value) (result value) {
	if pipe == nil {
		return result
	}
	var piped []value
	for _, command := range pipe.Cmds {
		result = m.command(command, dot, piped)
		result.missing = false
		piped = []value{result}
	}
	for _, declared := range pipe.Decl {
		if earlier := m.variable(declared.Ident[0]); earlier != nil && pipe.IsAssign {
			earlier.value = result
		} else {
			m.frame.variables = append(m.frame.variables, variable{declared.Ident[0], result})
		}
	}
	return result
}

// command evaluates one command of a pipeline. piped holds the result of the command before it, if there is one.
func (m *machine) command(command *parse.CommandNode, dot value, piped []value) value {
	m.step()
	name := functionName(command)
	if name == "and" || name == "or" {
		return m.shortCircuit(name == "or", command.Args[1:], dot, piped)
	}
	arguments := make([]value, 0, len(command.Args)-1+len(piped))
	for _, node := range command.Args[1:] {
		arguments = append(arguments, m.operand(node, dot, nil))
	}
	arguments = append(arguments, piped...)
	switch {
	case name == "include" && len(arguments) == 2:
		arguments[1].missing = false
		return m.include(command, fmt.Sprint(arguments[0].data), arguments[1]).because(arguments[0].keys())
	case name != "":
		return m.call(name, arguments)
	}
	return m.operand(command.Args[0], dot, arguments)
}

// shortCircuit evaluates "or", which stops at true, or "and", which stops at false. The operand that stops it is its only
// reason: no change to another operand would change its truth. That is what keeps a search narrow.
func (m *machine) shortCircuit(stopsAt bool, nodes []parse.Node, dot value, piped []value) (result value) {
	var passed provenance
	for i := range len(nodes) + len(piped) {
		if i < len(nodes) {
			result = m.operand(nodes[i], dot, nil)
		} else {
			result = piped[0]
		}
		result.mark(Tested)
		if result.isTrue() != stopsAt {
			passed.reasons = join(passed.reasons, result.keys(), mostReasons)
			continue
		}
		if _, isText := result.data.(string); isText && stopsAt { // "or" also picks a text, which an earlier one would replace
			return result.because(passed.reasons)
		}
		return result
	}
	result.reasons = passed.reasons
	return result
}

// operand evaluates a node. The arguments are for a method at the end of a chain of fields.
func (m *machine) operand(node parse.Node, dot value, arguments []value) value {
	switch node := node.(type) {
	case *parse.StringNode:
		return value{data: node.Text}
	case *parse.BoolNode:
		return value{data: node.True}
	case *parse.NumberNode:
		if node.IsInt && !strings.Contains(node.Text, ".") {
			return value{data: int(node.Int64)}
		}
		return value{data: node.Float64}
	case *parse.DotNode:
		return dot
	case *parse.FieldNode:
		return m.fields(dot, node.Ident, arguments)
	case *parse.ChainNode:
		return m.fields(m.operand(node.Node, dot, nil), node.Field, arguments)
	case *parse.VariableNode:
		return m.fields(m.variable(node.Ident[0]).value, node.Ident[1:], arguments)
	case *parse.PipeNode:
		return m.pipeline(node, dot)
	case *parse.IdentifierNode:
		return m.call(node.Ident, nil)
	}
	return value{}
}

func (m *machine) fields(v value, names []string, arguments []value) value {
	for i, name := range names {
		_, isTable := v.data.(map[string]any)
		switch {
		case v.missing:
			for _, rest := range names[i:] {
				v = m.entryOf(v, rest)
			}
			m.fail(m.read(v).keys(), "nil pointer evaluating interface {}.%s", name)
		case isTable && name == "AsMap": // a method of Helm's type for values
		case isTable || v.data == nil:
			v = m.entryOf(v, name)
			v.missing = isTable && v.data == nil
		case i == len(names)-1:
			v = m.member(m.read(v), name, arguments)
		default:
			v = m.member(m.read(v), name, nil)
		}
	}
	return m.read(v)
}

// member calls a method, or selects a field of a struct or an entry of a typed map.
func (m *machine) member(v value, name string, arguments []value) value {
	receiver := reflect.ValueOf(v.data)
	if method := receiver.MethodByName(name); method.IsValid() {
		result := m.invoke(name, method, arguments)
		if name == "Has" && len(arguments) == 1 { // of .Capabilities.APIVersions
			v = m.read(value{provenance: provenance{origins: []*Key{m.APIs.At(textOf(arguments[0].data))}}})
		}
		return derived(result, append([]value{v}, arguments...)...)
	}
	var selected reflect.Value
	switch receiver = reflect.Indirect(receiver); receiver.Kind() {
	case reflect.Struct:
		selected = receiver.FieldByName(name)
	case reflect.Map:
		if selected = receiver.MapIndex(reflect.ValueOf(name)); !selected.IsValid() {
			selected = reflect.Zero(receiver.Type().Elem())
		}
	}
	if !selected.IsValid() {
		v.mark(AsData)
		m.fail(v.keys(), "can't evaluate field %s in type %T", name, v.data)
	}
	if selected.CanAddr() && selected.Kind() == reflect.Struct { // its methods may need a pointer
		selected = selected.Addr()
	}
	return derived(selected.Interface(), v)
}

// invoke calls a Go function with the checks that text/template makes.
func (m *machine) invoke(name string, function reflect.Value, arguments []value) any {
	signature := function.Type()
	fixed := signature.NumIn()
	if signature.IsVariadic() {
		fixed--
	}
	if len(arguments) < fixed || len(arguments) > fixed && !signature.IsVariadic() {
		m.fail(nil, "wrong number of args for %s", name)
	}
	converted := make([]reflect.Value, len(arguments))
	for i, argument := range arguments {
		if i < fixed {
			converted[i] = m.convert(argument, signature.In(i))
		} else {
			converted[i] = m.convert(argument, signature.In(fixed).Elem())
		}
	}
	defer func() {
		if cause := recover(); cause != nil {
			m.fail(keysOf(arguments), "error calling %s: %v", name, cause)
		}
	}()
	results := function.Call(converted)
	if len(results) == 2 && !results[1].IsNil() {
		panic(results[1].Interface())
	}
	return results[0].Interface()
}

func (m *machine) convert(argument value, wanted reflect.Type) reflect.Value {
	given := reflect.ValueOf(argument.data)
	switch wanted.Kind() {
	case reflect.String:
		argument.mark(AsText)
	case reflect.Map:
		argument.mark(AsData)
	}
	zero := reflect.Zero(wanted)
	switch {
	case !given.IsValid() && (wanted.Kind() == reflect.Interface || wanted.Kind() == reflect.Map && !argument.missing):
		return zero
	case !given.IsValid():
	case given.Type().AssignableTo(wanted):
		return given
	case given.Kind() == reflect.Int && (zero.CanInt() || zero.CanUint() || zero.CanFloat()): // a constant
		return given.Convert(wanted)
	}
	m.fail(argument.keys(), "wrong type for value; expected %s; got %T", wanted, argument.data)
	return zero
}

// functionName returns the function that a command calls, or "".
func functionName(command *parse.CommandNode) string {
	if function, isFunction := command.Args[0].(*parse.IdentifierNode); isFunction {
		return function.Ident
	}
	return ""
}
