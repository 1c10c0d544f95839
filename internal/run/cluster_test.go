package run

import (
	"context"
	"errors"
	"slices"
	"testing"

	"github.com/lifecycle/lifecycle/internal/cluster"
	"github.com/lifecycle/lifecycle/internal/cluster/pool"
	"github.com/lifecycle/lifecycle/internal/judge"
	"github.com/lifecycle/lifecycle/internal/run/session"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// loader is a real cluster whose image loads a test decides on.
type loader struct {
	cluster.Cluster
	load func(context.Context) error
}

func (l loader) LoadImage(ctx context.Context, image string) ([]string, error) {
	return []string{image}, l.load(ctx)
}

func TestACancelledLoadIsTriedAgain(t *testing.T) {
	t.Parallel()
	c := started(t, embedded).pool.First()
	first, cancel := context.WithCancel(t.Context())
	loads := 0
	c.Cluster = loader{c.Cluster, func(ctx context.Context) error {
		loads++
		cancel()
		return ctx.Err()
	}}
	if _, err := c.loadImageOnce(first, "app:1"); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v, want a cancellation", err)
	}
	for range 2 {
		if names, err := c.loadImageOnce(t.Context(), "app:1"); err != nil || !slices.Equal(names, []string{"app:1"}) {
			t.Errorf("got %q, %v", names, err)
		}
	}
	if loads != 2 {
		t.Errorf("it was loaded %d times, want the cancelled load and one more", loads)
	}
}

func TestAnAddOnsFinalizerIsStuckAndCleanedUp(t *testing.T) {
	t.Parallel()
	h := shared(t)
	r := run(t, h, "wreckage/add-on-finalizer")
	expect(t, r, judge.Fail, "stuck-finalizer ConfigMap/snapshot")
	if settle := r.Phase(record.PhaseSettle); settle.End.Sub(settle.Start) >= session.ControlPlaneTimeout {
		t.Errorf("the run waited for the control plane: %+v", settle)
	}
	before := h.pool.First()
	lease, err := h.pool.Acquire(t.Context(), pool.Footprint{})
	must(t, err)
	after := lease.Cluster()
	lease.Release()
	if after != before {
		t.Error("the cleanup failed, and the cluster was replaced")
	}
}
