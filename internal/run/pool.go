package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/lifecycle/lifecycle/internal/cluster"
)

// pool lends clusters to lifecycles. It starts further ones where they are cheap and
// lifecycles wait for each other, and replaces one that a lifecycle has damaged.
type pool struct {
	options cluster.Options
	// parallel bounds the lifecycles at once. Zero has start choose by the cluster and the machine.
	parallel int
	// runs counts the runs under way, and the clusters that are starting.
	runs sync.WaitGroup

	mu    sync.Mutex
	slots []*slot
	// most is the number of clusters that there may be, and growing is set while one starts.
	most    int
	growing bool
	// waiting are in the order in which they asked.
	waiting []*turn
	// open lasts from start until close is called.
	open context.Context
	shut context.CancelFunc
}

// slot is a cluster with the lifecycles that are on it.
type slot struct {
	cluster *testCluster
	turns   []*turn
}

// turn is one lifecycle's place on a cluster.
type turn struct {
	footprint footprint
	slot      *slot
	granted   chan struct{}
}

var errNotStarted = errors.New("the harness is not started, or was closed")

// clusterMemory is what an embedded cluster and its lifecycles take at most, as measured.
const clusterMemory = 1 << 30

// lifecyclesPerCore is how many keep a core busy where pods are simulated: a lifecycle mostly waits.
const lifecyclesPerCore = 6

// DefaultParallel is the most lifecycles that run at once unless the user says otherwise.
func DefaultParallel() int { return lifecyclesPerCore * runtime.GOMAXPROCS(0) }

func (p *pool) start(ctx context.Context) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.slots != nil {
		return errors.New("the harness is already started")
	}
	room := freeMemory()
	first, err := startCluster(ctx, p.options)
	if err != nil {
		return err
	}
	p.slots, p.most = []*slot{{cluster: first}}, 1
	cores := runtime.GOMAXPROCS(0)
	switch info := first.Info(); {
	case info.Simulates:
		if p.parallel = cmp.Or(p.parallel, DefaultParallel()); !p.options.Keep {
			p.most = max(1, min(p.parallel, cores+1, int(room/2/clusterMemory)))
		}
	case info.Capabilities.Disposable:
		p.parallel = cmp.Or(p.parallel, cores)
	default:
		p.parallel = cmp.Or(p.parallel, 1) // others depend on it
	}
	p.open, p.shut = context.WithCancel(context.Background())
	return nil
}

// current returns the first cluster, or nil.
func (p *pool) current() *testCluster {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.slots == nil {
		return nil
	}
	return p.slots[0].cluster
}

// pin keeps all further lifecycles on the first cluster, for a caller who has been given the way to it.
func (p *pool) pin() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.most = 1
}

// enter admits a run. close ends its context, and waits until it has left.
func (p *pool) enter(parent context.Context) (ctx context.Context, leave func(), err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.slots == nil || p.open.Err() != nil {
		return nil, nil, errNotStarted
	}
	p.runs.Add(1)
	ctx, cancel := context.WithCancelCause(parent)
	forget := context.AfterFunc(p.open, func() { cancel(errNotStarted) })
	return ctx, func() {
		forget()
		cancel(nil)
		p.runs.Done()
	}, nil
}

// close ends the runs under way, and then gives up the clusters.
func (p *pool) close() error {
	p.mu.Lock()
	if p.slots != nil {
		p.shut()
	}
	p.mu.Unlock()
	p.runs.Wait()

	p.mu.Lock()
	defer p.mu.Unlock()
	errs := make([]error, len(p.slots))
	var removing sync.WaitGroup
	for i, s := range p.slots {
		removing.Go(func() { errs[i] = s.cluster.remove() })
	}
	removing.Wait()
	p.slots = nil
	return errors.Join(errs...)
}

// grant gives each waiting lifecycle that fits a place. One that needs a whole cluster
// keeps later ones off the emptiest, so that its turn comes. It reports whether one waits for want of a cluster.
func (p *pool) grant() (cramped bool) {
	running := 0
	for _, s := range p.slots {
		running += len(s.turns)
	}
	open := slices.Clone(p.slots[:min(p.most, len(p.slots))])
	p.waiting = slices.DeleteFunc(p.waiting, func(t *turn) bool {
		if running >= p.parallel {
			return false
		}
		// Those that share gather on the fullest.
		slices.SortStableFunc(open, func(a, b *slot) int { return len(b.turns) - len(a.turns) })
		at := slices.IndexFunc(open, func(s *slot) bool { return s.admits(t, t.footprint) })
		if at < 0 {
			busyAlone := func(s *slot) bool { return len(s.turns) == 1 && s.turns[0].footprint.whole }
			// Where another cluster is already for such lifecycles, those that share may go on.
			if cramped = true; t.footprint.whole && len(open) > 0 && (len(p.slots) == 1 || !slices.ContainsFunc(p.slots, busyAlone)) {
				open = open[:len(open)-1]
			}
			return false
		}
		running++
		t.slot, open[at].turns = open[at], append(open[at].turns, t)
		close(t.granted)
		return true
	})
	return cramped
}

func (s *slot) admits(t *turn, f footprint) bool {
	return !slices.ContainsFunc(s.turns, func(other *turn) bool { return other != t && other.footprint.clashes(f) })
}

// patience is how long a lifecycle waits for a cluster before another is started, which takes about as long.
const patience = time.Second

// await waits for a place.
func (p *pool) await(ctx context.Context, f footprint) (*turn, error) {
	t := &turn{footprint: f, granted: make(chan struct{})}
	p.mu.Lock()
	p.waiting = append(p.waiting, t)
	p.grant()
	p.mu.Unlock()
	for {
		select {
		case <-t.granted:
			return t, nil
		case <-ctx.Done():
			p.leave(t)
			return nil, context.Cause(ctx)
		case <-time.After(patience):
			p.grow()
		}
	}
}

// grow starts a further cluster if that would help. If it fails, the others must do.
func (p *pool) grow() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.grant() || p.growing || len(p.slots) >= p.most {
		return
	}
	p.growing = true
	first := p.slots[0].cluster
	p.runs.Go(func() {
		further, err := p.startLike(p.open, first)
		p.mu.Lock()
		defer p.mu.Unlock()
		if p.growing = false; err != nil {
			p.most = len(p.slots)
			_, _ = fmt.Fprintf(p.options.Debug, "no further cluster: %v\n", err)
			return
		}
		p.slots = append(p.slots, &slot{cluster: further})
		p.grant()
	})
}

func (p *pool) startLike(ctx context.Context, other *testCluster) (*testCluster, error) {
	options := p.options
	options.Type = other.Info().Type
	fresh, err := startCluster(ctx, options)
	if err == nil {
		fresh.fellBack = other.fellBack || other.Info().FellBack
	}
	return fresh, err
}

// leave gives up a place, or the wait for one.
func (p *pool) leave(t *turn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	isIt := func(other *turn) bool { return other == t }
	if p.waiting = slices.DeleteFunc(p.waiting, isIt); t.slot != nil {
		t.slot.turns = slices.DeleteFunc(t.slot.turns, isIt)
	}
	p.grant()
}

// widen adds to a turn's footprint, unless that clashes with another's on its cluster.
func (p *pool) widen(t *turn, more footprint) (grown, ok bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if more.whole || !t.slot.admits(t, more) {
		return false, false
	}
	before := t.footprint.size()
	t.footprint = t.footprint.with(more)
	return t.footprint.size() > before, true
}

func (p *pool) footprintOf(t *turn) footprint {
	p.mu.Lock()
	defer p.mu.Unlock()
	return t.footprint
}

// takeTurn waits until a lifecycle may begin, on a cluster that no earlier one has marked. The caller must leave.
func (p *pool) takeTurn(ctx context.Context, f footprint) (c *testCluster, _ *turn, _ error) {
	for needs := f; ; needs = wholeCluster {
		t, err := p.await(ctx, needs)
		if err != nil {
			return nil, nil, err
		}
		p.mu.Lock()
		c = t.slot.cluster
		p.mu.Unlock()
		damage := c.tidy(ctx)
		switch {
		case ctx.Err() != nil:
			err = context.Cause(ctx)
		case damage != nil && !needs.whole:
			p.leave(t)
			continue
		case damage != nil:
			c, err = p.replace(ctx, t.slot, damage)
		}
		if err != nil {
			p.leave(t)
			return nil, nil, err
		}
		p.mu.Lock()
		defer p.mu.Unlock()
		t.footprint = f
		p.grant()
		return c, t, nil
	}
}

// replace puts a fresh cluster in the place of a damaged one, whose only turn is the caller's.
func (p *pool) replace(ctx context.Context, s *slot, damage error) (*testCluster, error) {
	_, _ = fmt.Fprintf(p.options.Notices, "starting afresh: %v\n", damage)
	old := s.cluster
	fresh, err := p.startLike(ctx, old)
	if err != nil {
		return nil, fmt.Errorf("%w, and no other cluster is available: %w", damage, err)
	}
	fresh.uncleaned, old.uncleaned = old.uncleaned, nil
	p.mu.Lock()
	s.cluster = fresh
	p.mu.Unlock()
	if err := old.remove(); err != nil {
		_, _ = fmt.Fprintf(p.options.Notices, "removing the old cluster: %v\n", err)
	}
	return fresh, nil
}
