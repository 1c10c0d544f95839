// Package pool lends clusters to lifecycles. Lifecycles whose footprints do not clash share a cluster. The pool starts
// further clusters where they are cheap and lifecycles wait for each other, and replaces one that has been damaged.
package pool

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"

	"github.com/lifecycle/lifecycle/internal/cluster"
)

// Cluster is what the pool needs of the clusters that it lends.
type Cluster interface {
	Info() cluster.Info
	// CleanUp removes what finished lifecycles left. An error means that the cluster is unfit for another one.
	CleanUp(context.Context) error
	// Remove gives the cluster up.
	Remove() error
}

// Options configure a pool.
type Options struct {
	Cluster cluster.Options
	// Parallel bounds the lifecycles that run at once. With zero, the pool chooses by the cluster and the machine.
	Parallel int
}

// ErrNotStarted is the error for a run on a pool that has no cluster.
var ErrNotStarted = errors.New("the harness is not started, or was closed")

// Pool lends clusters. It is safe for concurrent use.
type Pool[C Cluster] struct {
	options      Options
	startCluster func(context.Context, cluster.Options) (C, error)
	// active counts the runs under way, and the clusters that are starting.
	active sync.WaitGroup

	mu     sync.Mutex
	limits limits
	slots  []*slot[C]
	// queue holds the leases that are yet to be granted, in the order in which they were asked for.
	queue []*Lease[C]
	// growing is set while a further cluster starts.
	growing bool
	// fellBack is set if "auto" had to take the embedded cluster.
	fellBack bool
	// lifetime lasts from Start until Close calls stop.
	lifetime context.Context
	stop     context.CancelFunc
}

// slot is a cluster with the leases on it.
type slot[C Cluster] struct {
	cluster C
	leases  []*Lease[C]
}

// New returns a pool that gets its clusters from start. It starts none yet.
func New[C Cluster](options Options, start func(context.Context, cluster.Options) (C, error)) *Pool[C] {
	return &Pool[C]{options: options, startCluster: start}
}

// Start starts the first cluster.
func (p *Pool[C]) Start(ctx context.Context) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.slots != nil {
		return errors.New("the harness is already started")
	}
	free := freeMemory()
	first, err := p.startCluster(ctx, p.options.Cluster)
	if err != nil {
		return err
	}
	p.slots = []*slot[C]{{cluster: first}}
	p.limits = limitsFor(first.Info(), p.options, runtime.GOMAXPROCS(0), free)
	p.fellBack = first.Info().FellBack
	p.lifetime, p.stop = context.WithCancel(context.Background())
	return nil
}

// First returns the first cluster, or the zero value if the pool is not started.
func (p *Pool[C]) First() (first C) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.slots == nil {
		return first
	}
	return p.slots[0].cluster
}

// FellBack reports whether the clusters are embedded only because "auto" could not have kind.
func (p *Pool[C]) FellBack() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.fellBack
}

// SetMaxClusters bounds the clusters that a started pool uses from now on. With 1, all further lifecycles are on the first.
func (p *Pool[C]) SetMaxClusters(count int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.limits.clusters = count
}

// BeginRun registers a run. Close cancels the returned context, and waits until the run has called end.
func (p *Pool[C]) BeginRun(parent context.Context) (ctx context.Context, end func(), err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.slots == nil || p.lifetime.Err() != nil {
		return nil, nil, ErrNotStarted
	}
	p.active.Add(1)
	ctx, cancel := context.WithCancelCause(parent)
	unregister := context.AfterFunc(p.lifetime, func() { cancel(ErrNotStarted) })
	return ctx, func() {
		unregister()
		cancel(nil)
		p.active.Done()
	}, nil
}

// Close ends the runs under way, and then removes the clusters.
func (p *Pool[C]) Close() error {
	p.mu.Lock()
	if p.slots != nil {
		p.stop()
	}
	p.mu.Unlock()
	p.active.Wait()

	p.mu.Lock()
	defer p.mu.Unlock()
	errs := make([]error, len(p.slots))
	var removing sync.WaitGroup
	for i, s := range p.slots {
		removing.Go(func() { errs[i] = s.cluster.Remove() })
	}
	removing.Wait()
	p.slots = nil
	return errors.Join(errs...)
}

// grow starts a further cluster if a lifecycle is waiting for one. If that fails, the pool stays as large as it is.
func (p *Pool[C]) grow() {
	p.mu.Lock()
	defer p.mu.Unlock()
	lacksCluster := p.grantLeases()
	if !lacksCluster || p.growing || len(p.slots) >= p.limits.clusters {
		return
	}
	p.growing = true
	first := p.slots[0].cluster
	p.active.Go(func() {
		further, err := p.startAnotherLike(p.lifetime, first)
		p.mu.Lock()
		defer p.mu.Unlock()
		p.growing = false
		if err != nil {
			p.limits.clusters = len(p.slots)
			_, _ = fmt.Fprintf(p.options.Cluster.Debug, "no further cluster: %v\n", err)
			return
		}
		p.slots = append(p.slots, &slot[C]{cluster: further})
		p.grantLeases()
	})
}

func (p *Pool[C]) startAnotherLike(ctx context.Context, other C) (C, error) {
	options := p.options.Cluster
	options.Type = other.Info().Type
	return p.startCluster(ctx, options)
}

// replace puts a fresh cluster in the place of a damaged one. The caller must hold its only lease.
func (p *Pool[C]) replace(ctx context.Context, s *slot[C], damage error) error {
	_, _ = fmt.Fprintf(p.options.Cluster.Notices, "starting afresh: %v\n", damage)
	old := s.cluster
	fresh, err := p.startAnotherLike(ctx, old)
	if err != nil {
		return fmt.Errorf("%w, and no other cluster is available: %w", damage, err)
	}
	p.mu.Lock()
	s.cluster = fresh
	p.mu.Unlock()
	if err := old.Remove(); err != nil {
		_, _ = fmt.Fprintf(p.options.Cluster.Notices, "removing the old cluster: %v\n", err)
	}
	return nil
}
