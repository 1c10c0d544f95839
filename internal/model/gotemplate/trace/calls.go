package trace

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"text/template/parse"
)

// This file says how the functions of templates pass on the provenance of their arguments.

// plainName returns the name of a function without the "must" of the form that returns an error.
func plainName(name string) string {
	if rest, isMust := strings.CutPrefix(name, "must"); isMust && rest != "" {
		return strings.ToLower(rest[:1]) + rest[1:]
	}
	return name
}

// keepOrigins holds the functions whose result still stands for their last argument, with how they use it.
var keepOrigins = map[string]Use{
	"toString": 0, "lower": AsText, "upper": AsText, "trim": AsText, "indent": AsText, "nindent": AsText,
	"toYaml": AsData, "toJson": AsData, "fromYaml": 0, "fromJson": 0, "fromYamlArray": 0, "fromJsonArray": 0,
	"int": AsNumber, "int64": AsNumber, "float64": AsNumber,
}

// otherUses says how further functions use their arguments, where the types of their parameters do not.
var otherUses = map[string]Use{
	"quote": AsText, "squote": AsText, "printf": AsText, "print": AsText, "not": Tested, "empty": Tested,
	"len": Ranged, "join": Ranged, "first": Ranged, "concat": Ranged, "add": AsNumber, "sub": AsNumber, "mul": AsNumber,
}

func (m *machine) call(name string, arguments []value) value {
	if result, isFollowed := m.follow(plainName(name), arguments); isFollowed {
		return result
	}
	function, isKnown := functions()[name]
	if !isKnown {
		m.fail(nil, "function %q not defined", name)
	}
	name = plainName(name)
	noteComparison(name, arguments)
	for _, argument := range arguments {
		argument.mark(otherUses[name] | keepOrigins[name])
		m.remember(argument)
	}
	data := m.invokeCached(name, function, arguments)
	if text, _ := data.(string); name == "printf" && strings.Contains(text, Misprint) {
		isUnset := func(v value) bool { return v.data == nil && len(v.origins) > 0 }
		if at := slices.IndexFunc(arguments, isUnset); at >= 0 {
			m.blanks = append(m.blanks, Blank{Field: Misprint, Reasons: arguments[at].keys()})
		}
	}
	if _, keeps := keepOrigins[name]; keeps {
		return value{data: data, provenance: arguments[len(arguments)-1].provenance}
	}
	if table, isTable := data.(map[string]any); isTable && (name == "omit" || name == "pick") {
		m.inherit(table, arguments[0])
		return value{data: data, provenance: arguments[0].provenance}
	}
	if name == "append" || name == "list" { // of a list of complaints, those that are not empty explain a failure
		slices.SortStableFunc(arguments, func(a, b value) int { return len(textIn(b)) - len(textIn(a)) })
	}
	return derived(data, arguments...)
}

// bytesPerStep is about how much YAML is converted in the time of a step.
const bytesPerStep = 10

func (m *machine) invokeCached(name string, function reflect.Value, arguments []value) any {
	switch {
	case name == "toYaml" && len(arguments) == 1:
		text := toJSON(arguments[0].data)
		m.Steps += len(text) / bytesPerStep / 10
		if _, isKnown := m.encoded[text]; !isKnown {
			m.Steps += len(text) / bytesPerStep
			m.encoded[text] = toYAML(arguments[0].data)
		}
		return m.encoded[text]
	case name == "fromYaml" && len(arguments) == 1 && textIn(arguments[0]) != "":
		text := textIn(arguments[0])
		if m.decoded[text] == nil {
			m.Steps += len(text) / bytesPerStep
			m.decoded[text] = decodeMap(text)
		}
		return m.copyOf(m.decoded[text], 0)
	}
	return m.invoke(name, function, arguments)
}

// follow evaluates the functions that select, choose or change values, since their results depend on only some arguments.
func (m *machine) follow(name string, arguments []value) (result value, isFollowed bool) {
	last := len(arguments) - 1
	switch name {
	case "dict":
		return m.dict(arguments), true
	case "index":
		return m.index(arguments[0], arguments[1:]), true
	case "get", "hasKey":
		return m.get(name, arguments[0], arguments[1]), true
	case "dig":
		return m.dig(arguments[last], arguments[:last-1], arguments[last-1]), true
	case "default":
		return firstFilled(slices.Concat(arguments[1:], arguments[:1])), true
	case "coalesce":
		return firstFilled(append(arguments, value{})), true
	case "ternary":
		return m.ternary(arguments[0], arguments[1], arguments[2]), true
	case "set", "unset":
		return m.set(arguments), true
	case "merge", "mergeOverwrite":
		return m.merge(name, arguments[0], arguments[1:]), true
	case "deepCopy":
		return value{data: m.copyOf(arguments[0].data, 0), provenance: arguments[0].provenance}, true
	case "tpl":
		return m.tpl(arguments[0], arguments[1]), true
	case "lookup":
		return value{data: map[string]any{}}.because([]*Key{m.Cluster.At("lookup")}), true
	case "required":
		arguments[1].mark(AsText)
		if arguments[1].data == nil || arguments[1].data == "" {
			m.fail(arguments[1].keys(), "%v", arguments[0].data)
		}
		return arguments[1], true
	case "fail":
		m.fail(nil, "%v", arguments[0].data)
	}
	return value{}, false
}

func (m *machine) dict(arguments []value) value {
	table := make(map[string]any, len(arguments)/2)
	for pair := range slices.Chunk(arguments, 2) {
		name := textOf(pair[0].data)
		table[name] = ""
		if len(pair) == 2 {
			table[name] = pair[1].data
			m.noteEntry(table, name, pair[1].provenance)
		}
	}
	return value{data: table}
}

func (m *machine) index(v value, selectors []value) value {
	for _, selector := range selectors {
		list := reflect.ValueOf(v.data)
		position := reflect.ValueOf(selector.data)
		name, isName := selector.data.(string)
		_, isTable := v.data.(map[string]any)
		switch {
		case isName && isTable:
			v = m.entryOf(v, name)
		case isName && v.data == nil:
			m.fail(m.read(m.entryOf(v, name)).keys(), "index of nil")
		case isName:
			v = m.member(v, name, nil)
		case list.Kind() == reflect.Slice && position.CanInt() && int(position.Int()) < list.Len():
			v = itemOf(v, int(position.Int()), list.Index(int(position.Int())).Interface())
		default:
			v.mark(Ranged)
			m.fail(keysOf([]value{v, selector}), "cannot index %T with %v", v.data, selector.data)
		}
		v = v.because(selector.keys())
	}
	return m.read(v)
}

// tableOf returns the map that a function was given.
func (m *machine) tableOf(v value) map[string]any {
	return m.convert(v, reflect.TypeFor[map[string]any]()).Interface().(map[string]any)
}

func (m *machine) get(function string, table, name value) value {
	_, has := m.tableOf(table)[textOf(name.data)]
	entry := m.read(m.entryOf(table, textOf(name.data))).because(name.keys())
	if function == "hasKey" {
		if len(name.origins) > 0 { // the map holds the choices of a mode
			for _, element := range m.elementsOf(table) {
				compared(name, element.key)
			}
		}
		return derived(has, entry)
	}
	if !has {
		entry.data = ""
	}
	return entry
}

func (m *machine) dig(v value, names []value, fallback value) value {
	has := true
	for _, name := range names {
		if has {
			_, has = m.tableOf(v)[textOf(name.data)]
		}
		v = m.entryOf(v, textOf(name.data)).because(name.keys())
	}
	m.read(v)
	if has {
		return v
	}
	return standIn(v, fallback)
}

// standIn returns a fallback in the place of an empty value.
func standIn(empty, fallback value) value {
	for _, key := range empty.origins {
		if key.Sample == nil {
			key.Sample = fallback.data
		}
	}
	return value{data: fallback.data, provenance: empty.plus(fallback.provenance)}
}

// firstFilled returns the first value that is not empty, or else the last.
func firstFilled(values []value) value {
	result := values[0]
	for _, next := range values[1:] {
		if result.isTrue() {
			break
		}
		result = standIn(result, next)
	}
	return result
}

func (m *machine) ternary(ifTrue, ifFalse, condition value) value {
	condition.mark(Tested)
	if m.convert(condition, reflect.TypeFor[bool]()).Bool() {
		return ifTrue.because(condition.keys())
	}
	return ifFalse.because(condition.keys())
}

// set evaluates set, which has three arguments, and unset, which has two.
func (m *machine) set(arguments []value) value {
	table, name := m.tableOf(arguments[0]), textOf(arguments[1].data)
	m.save(table)
	m.changedValues = m.changedValues || len(arguments[0].origins) > 0 || name == "Values"
	written := value{}.because(m.conditionKeys())
	if len(arguments) == 2 {
		delete(table, name)
	} else {
		table[name] = arguments[2].data
		written.provenance = arguments[2].plus(written.provenance)
	}
	m.noteEntry(table, name, written.provenance)
	return arguments[0]
}

func (m *machine) merge(function string, to value, sources []value) value {
	m.changedValues = m.changedValues || len(to.origins) > 0
	for _, source := range sources {
		m.saveForMerge(m.tableOf(to), m.tableOf(source))
		to.data = m.invoke(function, functions()[function], []value{to, source})
		if table, _ := to.data.(map[string]any); table != nil {
			m.inherit(table, source)
		}
		to.provenance = to.plus(source.provenance)
	}
	return to
}

func (m *machine) tpl(source, dot value) value {
	text := m.convert(source, reflect.TypeFor[string]()).String()
	if !strings.Contains(text, "{{") {
		return source
	}
	list, isParsed := m.inline[text]
	if !isParsed {
		trees, err := parseText("tpl", text)
		if err != nil {
			m.fail(source.keys(), "%v", err)
		}
		list = trees["tpl"].Root
		m.inline[text] = list
	}
	result := m.within(dot, func() { m.walk(list, dot) })
	result.data = strings.ReplaceAll(result.data.(string), noValue, "")
	result.provenance = result.plus(source.provenance)
	return result
}

// noteComparison tells the keys of a comparison's arguments what they were compared with.
func noteComparison(function string, arguments []value) {
	if len(arguments) < 2 {
		return
	}
	switch function {
	case "eq", "ne", "lt", "le", "gt", "ge", "deepEqual", "contains", "hasPrefix", "hasSuffix":
		for _, other := range arguments[1:] {
			compared(arguments[0], other)
			compared(other, arguments[0])
		}
	case "regexMatch": // the plain alternatives of a pattern such as "^(a|b)$"
		for word := range strings.SplitSeq(strings.Trim(textOf(arguments[0].data), "^$()"), "|") {
			if !strings.ContainsAny(word, `\[](){}*+?^$`) {
				compared(arguments[1], value{data: word})
			}
		}
	case "has":
		list, _ := arguments[1].data.([]any)
		for _, item := range list {
			compared(arguments[0], value{data: item})
		}
		for _, key := range arguments[1].origins {
			key.Use |= Ranged
			addHint(&key.Members, arguments[0].data)
		}
	}
}

func compared(v, with value) {
	for _, key := range v.keys() {
		if len(with.origins)+len(with.reasons) == 0 {
			addHint(&key.Literals, with.data)
		} else {
			addHint(&key.Peers, with.data)
		}
	}
}

func textOf(data any) string {
	if text, isText := data.(string); isText {
		return text
	}
	return fmt.Sprint(data)
}

// textIn returns a value if it is a text, and otherwise "".
func textIn(v value) string {
	text, _ := v.data.(string)
	return text
}

func compareText(a, b any) int { return strings.Compare(textOf(a), textOf(b)) }

// includedName returns the named template that a node includes, if its name is a literal.
func includedName(node parse.Node) (name string, includes bool) {
	switch node := node.(type) {
	case *parse.TemplateNode:
		return node.Name, true
	case *parse.CommandNode:
		if functionName(node) != "include" || len(node.Args) < 2 {
			return "", false
		}
		if literal, isLiteral := node.Args[1].(*parse.StringNode); isLiteral {
			return literal.Text, true
		}
	}
	return "", false
}
