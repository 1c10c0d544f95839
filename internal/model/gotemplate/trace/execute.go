package trace

import (
	"bytes"
	"fmt"
	"path"
	"slices"
	"strings"
	"text/template/parse"
	"unsafe"

	"github.com/lifecycle/lifecycle/internal/model/gotemplate"
)

const (
	// noValue is what Go's templates write for nil. Helm removes it at the end.
	noValue = "<no value>"
	// mostSteps and mostDepth end a run that would not end by itself.
	mostSteps = 2_000_000
	mostDepth = 200
)

// machine holds the state of one run.
type machine struct {
	*Program
	input Input
	// number tells this run from the others of the program.
	number    int
	firstStep int

	// top is the frame of the file, and frame that of the named template that is being executed.
	top, frame *frame
	depth      int
	// conditions holds the keys of each condition that the run is within, the outermost first.
	conditions [][]*Key
	// jumpReasons are the keys that led to the last break or continue.
	jumpReasons []*Key

	notes         map[unsafe.Pointer]*mapNotes
	saved         map[unsafe.Pointer]savedMap
	contexts      map[*Chart]map[string]any
	changedValues bool

	reads   []*Key
	blanks  []Blank
	entered map[*parse.ListNode]bool
	// journey is set if the run only seeks one branch.
	journey *journey
}

// frame is one execution of a file or a named template.
type frame struct {
	output bytes.Buffer
	// provenance is that of the output.
	provenance
	variables []variable
	// muted skips whatever only writes.
	muted bool
}

type variable struct {
	name string
	value
}

// flow says how a list of nodes ended.
type flow int

const (
	completed flow = iota
	broken
	continued
)

func (p *Program) newMachine(input Input) *machine {
	p.runs++
	top := &frame{}
	return &machine{
		Program: p, input: input, number: p.runs, firstStep: p.Steps, top: top, frame: top,
		notes: map[unsafe.Pointer]*mapNotes{}, saved: map[unsafe.Pointer]savedMap{}, contexts: map[*Chart]map[string]any{},
	}
}

// guarded calls execute, and then undoes its changes to the values. Like text/template, a run ends with a panic on an error.
func (m *machine) guarded(execute func()) (failure *Failure) {
	defer func() {
		m.restore()
		switch cause := recover().(type) {
		case nil:
		case *Failure:
			failure = cause
		default:
			failure = &Failure{Message: fmt.Sprint(cause), Reasons: m.conditionKeys()}
		}
	}()
	execute()
	return nil
}

// fail ends the run. The failure depends on the given keys, and on the conditions that led here.
func (m *machine) fail(keys []*Key, format string, arguments ...any) {
	panic(&Failure{Message: fmt.Sprintf(format, arguments...), Reasons: join(keys, m.conditionKeys(), mostReasons)})
}

func (m *machine) conditionKeys() (keys []*Key) {
	for _, condition := range slices.Backward(m.conditions) {
		keys = join(keys, condition, mostReasons)
	}
	return keys
}

func (m *machine) step() {
	m.Steps++
	if m.Steps-m.firstStep > mostSteps {
		m.fail(nil, "the template does not end")
	}
}

// contextOf returns what a chart's templates see as the dot.
func (m *machine) contextOf(c *Chart) map[string]any {
	if known := m.contexts[c]; known != nil {
		return known
	}
	values := m.input.Values
	for _, name := range c.Path {
		values, _ = values[name].(map[string]any)
	}
	subcharts := map[string]any{}
	for _, subchart := range c.Subcharts {
		subcharts[path.Base(subchart.Folder)] = m.contextOf(subchart)
	}
	context := map[string]any{
		"Values": values, "Release": m.input.Release, "Capabilities": m.input.Capabilities,
		"Chart": c.Metadata, "Files": files(c.Files), "Subcharts": subcharts,
	}
	m.noteEntry(context, "Values", provenance{origins: []*Key{m.Values.At(c.Path...)}})
	m.noteEntry(context, "Release", provenance{origins: []*Key{m.Release}})
	m.noteEntry(context, "Capabilities", provenance{origins: []*Key{m.Cluster.At("Capabilities")}})
	m.contexts[c] = context
	return context
}

// begin executes the preludes, and returns the dot for a file.
func (m *machine) begin(file *File) value {
	dotOf := func(file *File) value {
		context := m.contextOf(file.Chart)
		context["Template"] = map[string]any{"Name": file.fullName, "BasePath": file.Chart.Folder + "/templates"}
		m.top.variables = []variable{{"$", value{data: context}}}
		return value{data: context}
	}
	for _, prelude := range m.preludes {
		if prelude != file && prelude.Chart == file.Chart {
			m.walk(prelude.root, dotOf(prelude))
			m.top.output.Reset()
		}
	}
	return dotOf(file)
}

func (m *machine) executeFile(file *File) { m.walk(file.root, m.begin(file)) }

// within executes something in a frame of its own, and returns what it wrote.
func (m *machine) within(dot value, execute func()) value {
	m.depth++
	if m.depth > mostDepth {
		m.fail(nil, "the named templates include each other without end")
	}
	outer, inner := m.frame, &frame{variables: []variable{{"$", dot}}}
	m.frame = inner
	execute()
	m.frame = outer
	m.depth--
	return value{data: inner.output.String(), provenance: inner.provenance}
}

// include executes a named template. call is the node that asks for it.
func (m *machine) include(call parse.Node, name string, dot value) value {
	list := m.named[name]
	if list == nil {
		m.fail(nil, "no template %q", name)
	}
	if m.journey != nil && m.journey.awaitedCall == call {
		return m.within(dot, func() { m.followCall(list, dot) })
	}
	return m.within(dot, func() { m.walk(list, dot) })
}

func (m *machine) walk(list *parse.ListNode, dot value) flow {
	if list == nil {
		return completed
	}
	if m.entered != nil {
		m.entered[list] = true
	}
	for _, node := range list.Nodes {
		if ended := m.execute(node, dot); ended != completed {
			return ended
		}
	}
	return completed
}

func (m *machine) execute(node parse.Node, dot value) flow {
	if m.frame.muted && !m.matters(node) {
		return completed
	}
	m.step()
	switch node := node.(type) {
	case *parse.TextNode:
		m.frame.output.Write(node.Text)
	case *parse.ActionNode:
		result := m.pipeline(node.Pipe, dot)
		if len(node.Pipe.Decl) == 0 {
			m.write(result)
		}
	case *parse.TemplateNode:
		m.write(m.include(node, node.Name, m.pipeline(node.Pipe, dot)))
	case *parse.BreakNode:
		m.jumpReasons = m.conditionKeys()
		return broken
	case *parse.ContinueNode:
		m.jumpReasons = m.conditionKeys()
		return continued
	case *parse.IfNode, *parse.WithNode, *parse.RangeNode:
		return m.block(node, dot)
	}
	return completed
}

func (m *machine) write(v value) {
	v.mark(AsText)
	text, isText := v.data.(string)
	if v.data == nil {
		text = noValue
	} else if !isText {
		text = fmt.Sprint(v.data)
	}
	if text == "" || text == noValue || text == `""` {
		m.noteBlank(v)
	}
	m.frame.output.WriteString(text)
	if m.frame == m.top {
		return
	}
	// What a named template writes may be read back with fromYaml, so it keeps its first origins.
	m.frame.origins = join(m.frame.origins, v.origins, mostOrigins/2)
	m.frame.reasons = join(m.frame.reasons, v.keys(), mostReasons)
}

func (m *machine) noteBlank(v value) {
	written := m.frame.output.Bytes()
	line := strings.TrimRight(string(written[bytes.LastIndexByte(written, '\n')+1:]), `"'`)
	field, followsKey := strings.CutSuffix(line, ": ")
	if keys := v.keys(); followsKey && len(keys) > 0 {
		m.blanks = append(m.blanks, Blank{Field: strings.TrimLeft(field, " -"), Reasons: keys})
	}
}

// enter evaluates the condition of a block. The caller must call leave with the same node and the returned mark.
func (m *machine) enter(node parse.Node, dot value) (tested value, mark int) {
	mark = len(m.frame.variables)
	tested = m.pipeline(gotemplate.BranchNode(node).Pipe, dot)
	if node.Type() == parse.NodeRange {
		tested.mark(Ranged)
	} else {
		tested.mark(Tested)
	}
	m.conditions = append(m.conditions, tested.keys())
	if m.frame != m.top {
		m.frame.reasons = join(m.frame.reasons, tested.keys(), mostReasons)
	}
	return tested, mark
}

// leave ends a block. Each variable that the block could have changed now depends on its condition, even if it did not.
func (m *machine) leave(node parse.Node, mark int) {
	keys := m.conditions[len(m.conditions)-1]
	m.conditions = m.conditions[:len(m.conditions)-1]
	m.frame.variables = m.frame.variables[:mark]
	for _, name := range m.effectsOf(node).assigns {
		if assigned := m.variable(name); assigned != nil {
			assigned.value = assigned.because(keys)
		}
	}
}

func (m *machine) block(node parse.Node, dot value) (ended flow) {
	branch := gotemplate.BranchNode(node)
	tested, mark := m.enter(node, dot)
	switch {
	case !tested.isTrue():
		ended = m.walk(branch.ElseList, dot)
	case node.Type() == parse.NodeIf:
		ended = m.walk(branch.List, dot)
	case node.Type() == parse.NodeWith:
		ended = m.walk(branch.List, tested)
	default:
		m.loop(branch, tested, func(item value) flow { return m.walk(branch.List, item) })
	}
	m.leave(node, mark)
	return ended
}

func (m *machine) loop(branch *parse.BranchNode, collection value, turn func(item value) flow) {
	mark := len(m.frame.variables)
	for _, element := range m.elementsOf(collection) {
		m.step()
		if declared := branch.Pipe.Decl; len(declared) > 0 {
			m.variable(declared[0].Ident[0]).value = element.key
			m.variable(declared[len(declared)-1].Ident[0]).value = element.value
		}
		ended := turn(element.value)
		m.frame.variables = m.frame.variables[:mark]
		if ended == broken {
			return
		}
	}
}

// variable returns the innermost variable of a name, or nil.
func (m *machine) variable(name string) *variable {
	for i := len(m.frame.variables) - 1; i >= 0; i-- {
		if m.frame.variables[i].name == name {
			return &m.frame.variables[i]
		}
	}
	return nil
}
