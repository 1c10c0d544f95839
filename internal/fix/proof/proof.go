// Package proof decides whether edits to a chart are safe for the chart's users, who upgrade to it with values of their own.
//
// It has two halves. [Renders] compares what the chart renders before and after the edits, under the tested
// values and under others. It needs no cluster, so "lifecycle run" applies it to its advice too. [OfRepairProbe]
// and [OfNewRun] read the lifecycles that "lifecycle fix" has run with the edited chart.
package proof

import (
	"fmt"

	"github.com/lifecycle/lifecycle/pkg/record"
)

// Harm is a reason why edits must not be made.
type Harm struct {
	// What is a clause that says what would happen.
	What string
	// Migration is a sentence that says how to make the change safely, where there is a way.
	Migration string
	// DestroysData is set when the only harm is that an uninstall would remove data, which --destroy-data allows.
	DestroysData bool
	// Needed is set when the edits shorten the life of this object, and a workload that other values render needs it.
	Needed record.Ref
}

func harmf(format string, args ...any) *Harm {
	return &Harm{What: fmt.Sprintf(format, args...)}
}

func (h *Harm) withMigration(format string, args ...any) *Harm {
	h.Migration = fmt.Sprintf(format, args...)
	return h
}

func (h *Harm) toData() *Harm {
	h.DestroysData = true
	return h
}
