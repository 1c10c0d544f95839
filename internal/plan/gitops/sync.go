package gitops

import (
	"github.com/lifecycle/lifecycle/internal/plan/chart"
	"github.com/lifecycle/lifecycle/internal/plan/manifest"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// Sync holds what only an Argo CD Application says about a release.
type Sync struct {
	// Template holds the options with which the release's chart is rendered.
	Template chart.TemplateOptions
	// Siblings are the Application's other sources, if the release has a chart.
	Siblings []Sibling
	// WithoutFinalizer lists the Application, and those that hold it, as far as they lack the resources finalizer.
	WithoutFinalizer []record.Application
	// UnlessNamespaceRendered is a sentence for a gap, which holds if the release's objects do not include its Namespace.
	UnlessNamespaceRendered string
}

// Sibling is one source of an Application: a chart with its values, or plain objects.
type Sibling struct {
	Chart    chart.Source
	Release  string
	Values   map[string]any
	Template chart.TemplateOptions
	// Objects stand in the place of a chart.
	Objects *manifest.Set
	// Dir is the folder of the chart or the objects. It is empty for a packaged or remote chart.
	Dir string
}
