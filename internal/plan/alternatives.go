package plan

import (
	"fmt"
	"sync"

	"github.com/lifecycle/lifecycle/internal/plan/chart"
)

// Alternatives says how a chart's objects depend on its values and on the cluster. That is worked out once for each
// pre-rendering, when it is first needed.
func (b *Bundle) Alternatives() chart.Alternatives {
	// The templates are the same, and many charts render an upgrade only on a cluster, where lookup finds their passwords.
	if b.previous != nil {
		return b.previous.Alternatives()
	}
	find := sync.OnceValue(func() chart.Alternatives { return b.FindAlternatives(b.Objects, b.KubernetesVersion, b.QueriedTypes) })
	first, _ := b.alternatives.LoadOrStore(b.Objects, find)
	return first.(func() chart.Alternatives)()
}

// ExplainRenderError adds to an error of rendering the lines that give the chart its required values, if any.
func (b *Bundle) ExplainRenderError(err error) error {
	if chart.TimedOut(err) { // looking for missing values would start the endless render again
		return err
	}
	lines := b.MissingValues(b.KubernetesVersion)
	switch {
	case lines == "":
		return err
	case b.Declared.Object != nil:
		return fmt.Errorf("%w\nThe chart needs these values from the release that declares it:\n%s", err, lines)
	}
	return fmt.Errorf("%w\nThe chart needs values from its user. Add these lines to its .lifecycle.yaml:\n%s", err, lines)
}
