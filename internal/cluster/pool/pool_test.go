package pool

import (
	"context"
	"errors"
	"io"
	"reflect"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/lifecycle/lifecycle/internal/cluster"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// fakeCluster only has a number, and a damage that a test can set.
type fakeCluster struct {
	number  int
	damage  error
	removed bool
}

func (*fakeCluster) Info() cluster.Info { return cluster.Info{Type: cluster.Embedded, Simulates: true} }

func (c *fakeCluster) CleanUp(context.Context) error { return c.damage }

func (c *fakeCluster) Remove() error {
	c.removed = true
	return nil
}

func startPool(t *testing.T, with limits) *Pool[*fakeCluster] {
	t.Helper()
	started := 0
	options := Options{Cluster: cluster.Options{Notices: io.Discard, Debug: io.Discard}}
	p := New(options, func(context.Context, cluster.Options) (*fakeCluster, error) {
		started++
		return &fakeCluster{number: started}, nil
	})
	if err := p.Start(t.Context()); err != nil {
		t.Fatal(err)
	}
	p.limits = with
	return p
}

func acquire(t *testing.T, p *Pool[*fakeCluster], footprint Footprint) *Lease[*fakeCluster] {
	t.Helper()
	lease, err := p.Acquire(t.Context(), footprint)
	if err != nil {
		t.Fatal(err)
	}
	return lease
}

func expectGranted(t *testing.T, leases []*Lease[*fakeCluster], want ...bool) {
	t.Helper()
	var got []bool
	for _, lease := range leases {
		got = append(got, lease.slot != nil)
	}
	if !slices.Equal(got, want) {
		t.Errorf("granted: %v, want %v", got, want)
	}
}

var (
	definesWidgets = Footprint{Groups: []string{"widgets.example.com"}}
	queriesWidgets = Footprint{QueriedGroups: []string{"widgets.example.com"}}
	createsRole    = Footprint{Objects: []record.Ref{{Kind: "ClusterRole", Name: "reader"}}}
)

func TestClashes(t *testing.T) {
	for name, c := range map[string]struct {
		a, b Footprint
		want bool
	}{
		"only namespaces":         {Footprint{}, Footprint{}, false},
		"a whole cluster":         {WholeCluster, Footprint{}, true},
		"one group":               {definesWidgets, definesWidgets, true},
		"a group and its query":   {definesWidgets, queriesWidgets, true},
		"two queries":             {queriesWidgets, queriesWidgets, false},
		"one ClusterRole":         {createsRole, createsRole.With(queriesWidgets), true},
		"a ClusterRole and a CRD": {createsRole, definesWidgets, false},
	} {
		if c.a.Clashes(c.b) != c.want || c.b.Clashes(c.a) != c.want {
			t.Errorf("%s: want a clash to be %v both ways", name, c.want)
		}
	}
}

func TestLimits(t *testing.T) {
	const cores, plenty = 4, 64 << 30
	embedded := cluster.Info{Type: cluster.Embedded, Simulates: true}
	for name, c := range map[string]struct {
		info    cluster.Info
		options Options
		free    int64
		want    limits
	}{
		"embedded":       {embedded, Options{}, plenty, limits{24, 5}},
		"little memory":  {embedded, Options{}, 4 << 30, limits{24, 2}},
		"unknown memory": {embedded, Options{}, 0, limits{24, 1}},
		"--parallel":     {embedded, Options{Parallel: 2}, plenty, limits{2, 2}},
		"--keep":         {embedded, Options{Cluster: cluster.Options{Keep: true}}, plenty, limits{24, 1}},
		"kind":           {cluster.Info{Type: cluster.Kind}, Options{}, plenty, limits{4, 1}},
		"existing":       {cluster.Info{Type: cluster.Existing}, Options{}, plenty, limits{1, 1}},
	} {
		if got := limitsFor(c.info, c.options, cores, c.free); got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}

func TestNoMoreRunThanTheLimit(t *testing.T) {
	p := startPool(t, limits{2, 1})
	leases := []*Lease[*fakeCluster]{p.enqueue(Footprint{}), p.enqueue(Footprint{}), p.enqueue(Footprint{})}
	expectGranted(t, leases, true, true, false)
	leases[0].Release()
	expectGranted(t, leases[2:], true)
}

func TestAClashHoldsUpNobodyElse(t *testing.T) {
	p := startPool(t, limits{9, 1})
	leases := []*Lease[*fakeCluster]{p.enqueue(definesWidgets), p.enqueue(definesWidgets), p.enqueue(createsRole)}
	expectGranted(t, leases, true, false, true)
}

func TestAnExclusiveLeaseIsNotOvertaken(t *testing.T) {
	p := startPool(t, limits{9, 1})
	leases := []*Lease[*fakeCluster]{p.enqueue(Footprint{}), p.enqueue(WholeCluster), p.enqueue(Footprint{})}
	expectGranted(t, leases, true, false, false)
	leases[0].Release()
	expectGranted(t, leases[1:], true, false)
	leases[1].Release()
	expectGranted(t, leases[2:], true)
}

func TestExtend(t *testing.T) {
	p := startPool(t, limits{9, 1})
	first, second := acquire(t, p, Footprint{}), acquire(t, p, Footprint{})
	if err := first.Extend(t.Context(), definesWidgets); err != nil || !first.Footprint().Clashes(queriesWidgets) {
		t.Errorf("got %v, and the footprint %+v", err, first.Footprint())
	}
	for _, more := range []Footprint{queriesWidgets, WholeCluster} {
		clash, ok := errors.AsType[ClashError](second.Extend(t.Context(), more))
		if !ok || !reflect.DeepEqual(clash.Needs, more) {
			t.Errorf("%+v: got %+v", more, clash)
		}
	}
}

func TestThePoolGrowsOnlyUpToItsLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := startPool(t, limits{9, 2})
		first, second := acquire(t, p, WholeCluster), acquire(t, p, WholeCluster)
		if first.Cluster() == second.Cluster() {
			t.Error("two exclusive leases are on one cluster")
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		if _, err := p.Acquire(ctx, Footprint{}); !errors.Is(err, context.DeadlineExceeded) || len(p.queue) > 0 {
			t.Errorf("got %v, with %d still queued", err, len(p.queue))
		}
	})
}

func TestADamagedClusterIsReplaced(t *testing.T) {
	p := startPool(t, limits{9, 1})
	damaged := p.First()
	damaged.damage = errors.New("its StorageClass is gone")
	lease := acquire(t, p, createsRole)
	if lease.Cluster().number != 2 || !damaged.removed || lease.Footprint().Exclusive {
		t.Errorf("got the cluster %+v with the footprint %+v; the old one is %+v", lease.Cluster(), lease.Footprint(), damaged)
	}
}

func TestCloseCancelsRunsAndWaitsForThem(t *testing.T) {
	p := startPool(t, limits{9, 1})
	c := p.First()
	ctx, end, err := p.BeginRun(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	closed := make(chan error)
	go func() { closed <- p.Close() }()
	<-ctx.Done()
	if !errors.Is(context.Cause(ctx), ErrNotStarted) || c.removed {
		t.Errorf("the cause is %v; removed under the run: %v", context.Cause(ctx), c.removed)
	}
	end()
	if err := <-closed; err != nil || !c.removed {
		t.Errorf("got %v; removed: %v", err, c.removed)
	}
	if _, _, err := p.BeginRun(t.Context()); !errors.Is(err, ErrNotStarted) {
		t.Errorf("a run after Close got %v", err)
	}
}
