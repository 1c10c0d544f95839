// Package trace executes the templates of a chart as Helm would, and traces which values each condition, each output and
// each failure depends on. That tells a search which value to change, where Helm's own engine only tells that nothing
// rendered. It parses once and executes one file, or only the way to one branch, so a trial takes microseconds.
//
// It is a guide and no judge: keys, certificates, random texts and the clock are constants, and lookup finds nothing.
// Whatever it suggests must be confirmed with Helm. A Program is not safe for concurrent use.
package trace

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"
	"text/template/parse"
)

// Chart is a chart or one of its subcharts.
type Chart struct {
	// Path holds the keys under which the chart's values stand. It is empty for the top chart.
	Path []string
	// Folder is what Helm begins the names of the chart's templates with, such as "app/charts/db".
	Folder string
	// Metadata is what templates see as .Chart.
	Metadata any
	// Templates and Files hold the texts by their paths within this chart.
	Templates map[string]string
	Files     map[string][]byte
	Subcharts []*Chart
}

// Input is what a chart is rendered with.
type Input struct {
	// Values are those of the top chart, merged with the defaults of all charts. They are as before when a run returns.
	Values       map[string]any
	Release      map[string]any
	Capabilities any
}

// File is a template that Helm executes.
type File struct {
	// Name is the path within the top chart, such as "charts/db/templates/job.yaml".
	Name  string
	Text  string
	Chart *Chart

	fullName string
	root     *parse.ListNode
}

// Program is a chart whose templates have been parsed.
type Program struct {
	// Files are sorted by name.
	Files []*File
	// Values, Release and Cluster are the roots of all keys. Cluster stands for .Capabilities and for lookup.
	Values, Release, Cluster *Key
	// APIs has a key for each API that a template asks .Capabilities about.
	APIs *Key
	// Steps counts the work of all runs so far. Unlike time, it is the same on every machine.
	Steps int

	named map[string]*parse.ListNode
	// inline holds the texts that tpl was called with.
	inline  map[string]*parse.ListNode
	effects map[parse.Node]*effects
	// encoded holds the YAML for a JSON text, and decoded the map for a YAML text. Those conversions would take most of the time.
	encoded map[string]string
	decoded map[string]map[string]any
	// escapes says of a named template whether it changes a map that its caller can see.
	escapes map[string]bool
	// preludes are the files that only prepare the values for the others.
	preludes []*File
	runs     int
}

// Compile parses the templates of a chart and of its subcharts. It leaves out a file that does not parse.
func Compile(top *Chart, base Input) *Program {
	p := &Program{
		Values: newRoot(".Values"), Release: newRoot(".Release"), Cluster: newRoot("the cluster"),
		named: map[string]*parse.ListNode{}, inline: map[string]*parse.ListNode{},
		effects: map[parse.Node]*effects{}, escapes: map[string]bool{},
		encoded: map[string]string{}, decoded: map[string]map[string]any{},
	}
	p.APIs = p.Cluster.At("APIs")
	files := p.collect(top, top)
	// Of two definitions of one name, Helm takes the one that is nearer to the top chart.
	slices.SortFunc(files, func(a, b *File) int {
		return cmp.Or(cmp.Compare(strings.Count(b.Name, "/"), strings.Count(a.Name, "/")), cmp.Compare(b.Name, a.Name))
	})
	for _, file := range files {
		if p.parse(file) && !strings.HasPrefix(path.Base(file.Name), "_") {
			p.Files = append(p.Files, file)
		}
	}
	for _, file := range p.Files {
		if p.isPrelude(file, base) {
			p.preludes = append(p.preludes, file)
		}
	}
	slices.SortFunc(p.Files, func(a, b *File) int { return cmp.Compare(a.Name, b.Name) })
	return p
}

// collect lists the templates of a chart and its subcharts, and lets the subcharts share the top chart's globals.
func (p *Program) collect(top, c *Chart) (files []*File) {
	if c != top {
		p.Values.At(c.Path...).share("global", p.Values.At("global"))
	}
	for name, text := range c.Templates {
		fullName := path.Join(c.Folder, name)
		files = append(files, &File{Name: strings.TrimPrefix(fullName, top.Folder+"/"), Text: text, Chart: c, fullName: fullName})
	}
	for _, subchart := range c.Subcharts {
		files = append(files, p.collect(top, subchart)...)
	}
	return files
}

func (p *Program) parse(file *File) bool {
	trees, err := parseText(file.Name, file.Text)
	if err != nil {
		return false
	}
	for _, name := range slices.Sorted(maps.Keys(trees)) {
		tree := trees[name]
		if name == file.Name {
			file.root = tree.Root
			name = file.fullName
		}
		if p.named[name] == nil || !parse.IsEmptyTree(tree.Root) {
			p.named[name] = tree.Root
		}
	}
	return file.root != nil
}

func parseText(name, text string) (map[string]*parse.Tree, error) {
	parser := parse.New(name)
	parser.Mode = parse.SkipFuncCheck
	trees := map[string]*parse.Tree{}
	_, err := parser.Parse(text, "", "", trees)
	return trees, err
}

// isPrelude reports whether a file gives no object and changes .Values, which the files after it then see.
func (p *Program) isPrelude(file *File, base Input) bool {
	hasText := false
	visit(file.root, func(node parse.Node) {
		text, isText := node.(*parse.TextNode)
		hasText = hasText || isText && strings.Contains(string(text.Text), "kind:")
	})
	if hasText || !p.effectsOf(file.root).mutates {
		return false
	}
	m := p.newMachine(base)
	failure := m.guarded(func() { m.executeFile(file) })
	return failure == nil && m.changedValues && !strings.Contains(m.top.output.String(), "kind:")
}

// Failure is an error of a template.
type Failure struct {
	Message string
	// Reasons are the keys that the failure depends on, the most likely first.
	Reasons []*Key
}

// Misprint is what printf writes for a text that is nil.
const Misprint = "%!s(<nil>)"

// Blank is a place where a template wrote nothing after a key of YAML.
type Blank struct {
	// Field is that key, such as "secretName", or else Misprint.
	Field   string
	Reasons []*Key
}

// Outcome is what a file did in one run.
type Outcome struct {
	Output string
	// Failure is nil if the file was executed to its end.
	Failure *Failure
	Blanks  []Blank
	// Reads holds the keys that the file read, in that order. A change to any other key leaves the outcome as it is,
	// unless the one lies within the other.
	Reads []*Key

	entered map[*parse.ListNode]bool
}

// Entered reports whether the run went through a branch.
func (o *Outcome) Entered(b *Branch) bool { return o.entered[b.list] }

// Run executes a file.
func (p *Program) Run(file *File, input Input) *Outcome {
	m := p.newMachine(input)
	m.entered = map[*parse.ListNode]bool{}
	failure := m.guarded(func() { m.executeFile(file) })
	output := strings.ReplaceAll(m.top.output.String(), noValue, "")
	return &Outcome{Output: output, Failure: failure, Blanks: m.blanks, Reads: m.reads, entered: m.entered}
}
