package search

import (
	"context"
	"maps"
	"path"
	"slices"
	"strings"

	helmchart "helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chartutil"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/lifecycle/lifecycle/internal/model/gotemplate/trace"
	"github.com/lifecycle/lifecycle/internal/plan/chart"
	"github.com/lifecycle/lifecycle/internal/plan/search/guess"
)

// finder holds the state of one search.
type finder struct {
	*Result
	ctx     context.Context
	bounds  bounds
	program *trace.Program
	// scopes holds the top chart and then its subcharts, each after its parent.
	scopes  []*scope
	scopeOf map[*trace.Chart]*scope
	// install and upgrade are the inputs of a render, without the values.
	install, upgrade trace.Input
	// defaults is the state without any choice.
	defaults *state
	// exploring lets choices change the values of the release, and keeps them from adding APIs.
	exploring bool

	goals []*goal
	// found holds the options for the goals, each state once.
	found    []*option
	optionOf map[string]*option
	// refusals counts the renders that Helm has refused.
	refusals int

	runs   map[*trace.File][]*run
	parsed map[parsedText]*parsed
}

// scope is the top chart or a subchart.
type scope struct {
	*trace.Chart
	parent *scope
	// entry is what the parent's Chart.yaml says about the chart.
	entry  helmchart.Dependency
	schema *guess.Schema
	// tolerated holds the schema's violations without any choice. It is nil until those are needed.
	tolerated map[string]bool
}

// chartMetadata is what Helm gives templates as .Chart.
type chartMetadata struct {
	helmchart.Metadata
	IsRoot bool
}

func newFinder(ctx context.Context, release chart.Release, options Options) (*finder, error) {
	all, err := release.WithAllSubcharts()
	if err != nil {
		return nil, err
	}
	version, err := chartutil.ParseKubeVersion(options.Kubernetes)
	if err != nil {
		return nil, err
	}
	capabilities := chartutil.DefaultCapabilities.Copy()
	capabilities.KubeVersion = *version
	capabilities.APIVersions = slices.Concat(chartutil.DefaultVersionSet, options.APIs, chart.APIsOfCRDs(options.Base))
	inputFor := func(upgrade bool, revision int) trace.Input {
		return trace.Input{Capabilities: capabilities, Release: map[string]any{
			"Name": release.Release, "Namespace": release.Namespace, "Service": "Helm",
			"IsInstall": !upgrade, "IsUpgrade": upgrade, "Revision": revision,
		}}
	}
	f := &finder{
		Result: &Result{release: release, options: options}, ctx: ctx, bounds: boundsOf(options),
		install: inputFor(false, 1), upgrade: inputFor(true, 2), defaults: &state{values: all.Values},
		scopeOf: map[*trace.Chart]*scope{}, optionOf: map[string]*option{},
		runs: map[*trace.File][]*run{}, parsed: map[parsedText]*parsed{},
	}
	f.program = trace.Compile(f.addScope(all, all.Chart, nil).Chart, f.input(f.defaults))
	f.dependencies = dependenciesIn(f.scopes)
	return f, nil
}

func (f *finder) addScope(all *chart.Switchable, c *helmchart.Chart, parent *scope) *scope {
	s := &scope{parent: parent, entry: all.Entries[c], schema: guess.NewSchema(c.Schema), Chart: &trace.Chart{
		Folder: c.Name(), Metadata: chartMetadata{*c.Metadata, parent == nil},
		Templates: map[string]string{}, Files: map[string][]byte{},
	}}
	if parent != nil {
		s.Path = append(slices.Clone(parent.Path), c.Name())
		s.Folder = path.Join(parent.Folder, "charts", c.Name())
	}
	for _, template := range c.Templates {
		if c.Metadata.Type != "library" || strings.HasPrefix(path.Base(template.Name), "_") {
			s.Templates[template.Name] = string(template.Data)
		}
	}
	for _, file := range c.Files {
		s.Files[file.Name] = file.Data
	}
	f.scopes = append(f.scopes, s)
	f.scopeOf[s.Chart] = s
	// Helm loads subcharts in no fixed order.
	byName := map[string]*helmchart.Chart{}
	for _, subchart := range c.Dependencies() {
		byName[subchart.Name()] = subchart
	}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		s.Subcharts = append(s.Subcharts, f.addScope(all, byName[name], s).Chart)
	}
	return s
}

func (f *finder) input(s *state) trace.Input {
	input := f.install
	if s.upgrade || f.release.Upgrade {
		input = f.upgrade
	}
	input.Values = s.values
	if len(s.apis) > 0 {
		capabilities := *input.Capabilities.(*chartutil.Capabilities)
		capabilities.APIVersions = slices.Concat(capabilities.APIVersions, s.apis)
		input.Capabilities = &capabilities
	}
	return input
}

// isEnabled reports whether Helm renders a chart, and on which keys that depends. If it does not, depth counts the charts above
// the one that is disabled.
func (f *finder) isEnabled(c *scope, s *state) (enabled bool, depth int, reasons []*trace.Key) {
	if c.parent == nil {
		return true, 0, nil
	}
	enabled, depth, above := f.isEnabled(c.parent, s)
	if !enabled {
		return false, depth, above
	}
	enabled, reasons = f.entryIsEnabled(c, s)
	if enabled {
		reasons = append(reasons, above...)
	}
	return enabled, len(c.Path), reasons
}

// entryIsEnabled applies Helm's rule: the first condition that is a boolean decides. Without one, a chart is enabled
// unless one of its tags is false and none is true.
func (f *finder) entryIsEnabled(c *scope, s *state) (enabled bool, reasons []*trace.Key) {
	flagAt := func(names ...string) any {
		key := f.program.Values.At(names...)
		reasons = append(reasons, key)
		if key.Sample == nil {
			key.Sample = false
		}
		// The default of a global may be only in a subchart, so the key does not find it.
		value, _, _ := unstructured.NestedFieldNoCopy(s.values, names...)
		return value
	}
	for condition := range strings.SplitSeq(strings.TrimSpace(c.entry.Condition), ",") {
		if condition == "" {
			continue
		}
		if decided, isFlag := flagAt(slices.Concat(c.parent.Path, strings.Split(condition, "."))...).(bool); isFlag {
			return decided, reasons
		}
	}
	var tags []any
	for _, tag := range c.entry.Tags {
		tags = append(tags, flagAt("tags", tag))
	}
	return slices.Contains(tags, any(true)) || !slices.Contains(tags, any(false)), reasons
}

// budget returns a test for whether some steps, times the search's effort, have been spent from now on.
func (f *finder) budget(steps int) (isSpent func() bool) {
	end := f.program.Steps + steps*f.bounds.effort
	return func() bool { return f.ctx.Err() != nil || f.program.Steps > end }
}
