// Package pool assigns clusters to lifecycles. A lifecycle is one install and uninstall of a scenario. Lifecycles whose
// footprints do not clash share a cluster. When lifecycles are queued and clusters are cheap to start, as embedded ones are,
// the pool starts more. It replaces a cluster that cannot be cleaned up.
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
	// CleanUp deletes the objects that finished lifecycles left behind. An error means that no
	// further lifecycle may use the cluster.
	CleanUp(context.Context) error
	// Remove closes the cluster. The pool does not use it afterwards.
	Remove() error
}

// Options configure a pool.
type Options struct {
	Cluster cluster.Options
	// Parallel bounds the lifecycles that run at once. With zero, the pool chooses a limit from the
	// type of cluster and the number of CPUs.
	Parallel int
}

// ErrNotStarted is returned by BeginRun before Start and after Close.
var ErrNotStarted = errors.New("the harness is not started, or was closed")

// Pool hands out leases on its clusters. It is safe for concurrent use.
type Pool[C Cluster] struct {
	options      Options
	startCluster func(context.Context, cluster.Options) (C, error)
	// active counts the calls of BeginRun that have not ended, and the clusters that are starting.
	active sync.WaitGroup

	mu     sync.Mutex
	limits limits
	slots  []*slot[C]
	// queue holds the leases that are yet to be granted, in the order in which they were asked for.
	queue []*Lease[C]
	// growing is set while a further cluster starts.
	growing bool
	// fellBack is set if --cluster auto chose the embedded cluster because kind cannot run.
	fellBack bool
	// lifetime is a context that Start creates, and that Close cancels by calling stop.
	lifetime context.Context
	stop     context.CancelFunc
}

// slot is a cluster with the leases on it.
type slot[C Cluster] struct {
	cluster C
	leases  []*Lease[C]
}

// New returns a pool that calls start to create each cluster. New itself starts no cluster.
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

// FellBack reports whether --cluster auto chose the embedded cluster because kind cannot run.
func (p *Pool[C]) FellBack() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.fellBack
}

// SetMaxClusters limits how many clusters a started pool uses from now on. With 1, all later
// lifecycles run on the first cluster.
func (p *Pool[C]) SetMaxClusters(count int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.limits.clusters = count
}

// BeginRun tells the pool that a scenario is about to run. Close cancels the returned context, and
// waits until the caller has called end.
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

// Close cancels the contexts that BeginRun returned, waits for those scenarios to end, and then removes the clusters.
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

// addClusterIfNeeded starts another cluster in the background if a lifecycle is waiting for one. If that cluster fails to
// start, the pool does not try again.
func (p *Pool[C]) addClusterIfNeeded() {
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

// replace starts a new cluster for a slot whose cluster could not be cleaned up, and removes the old one. The
// caller must hold the slot's only lease.
func (p *Pool[C]) replace(ctx context.Context, s *slot[C], cleanUpErr error) error {
	_, _ = fmt.Fprintf(p.options.Cluster.Notices, "starting afresh: %v\n", cleanUpErr)
	old := s.cluster
	fresh, err := p.startAnotherLike(ctx, old)
	if err != nil {
		return fmt.Errorf("%w, and no other cluster is available: %w", cleanUpErr, err)
	}
	p.mu.Lock()
	s.cluster = fresh
	p.mu.Unlock()
	if err := old.Remove(); err != nil {
		_, _ = fmt.Fprintf(p.options.Cluster.Notices, "removing the old cluster: %v\n", err)
	}
	return nil
}
