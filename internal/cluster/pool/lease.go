package pool

import (
	"context"
	"slices"
	"time"
)

// growAfter is how long a lifecycle waits before another cluster is started, which takes about as long.
const growAfter = time.Second

// Lease is one lifecycle's place on a cluster.
type Lease[C Cluster] struct {
	pool *Pool[C]
	// granted is closed once slot is set.
	granted chan struct{}

	// The pool's lock guards these.
	footprint Footprint
	slot      *slot[C]
}

// Acquire waits for a place on a cluster that has been cleaned of earlier lifecycles. The caller must release it.
func (p *Pool[C]) Acquire(ctx context.Context, footprint Footprint) (*Lease[C], error) {
	lease, damage, err := p.acquireAndCleanUp(ctx, footprint)
	if damage != nil && !footprint.Exclusive {
		// A cluster can be replaced only while nobody else is on it.
		lease.Release()
		lease, damage, err = p.acquireAndCleanUp(ctx, WholeCluster)
	}
	if err != nil {
		return nil, err
	}
	if damage != nil {
		if err := p.replace(ctx, lease.slot, damage); err != nil {
			lease.Release()
			return nil, err
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	lease.footprint = footprint
	p.grantLeases()
	return lease, nil
}

// acquireAndCleanUp returns either an error, or a lease and what makes its cluster unfit, if anything.
func (p *Pool[C]) acquireAndCleanUp(ctx context.Context, footprint Footprint) (lease *Lease[C], damage, err error) {
	lease = p.enqueue(footprint)
	if lease.awaitGrant(ctx) {
		damage = lease.Cluster().CleanUp(ctx)
	}
	if ctx.Err() != nil {
		lease.Release()
		return nil, nil, context.Cause(ctx)
	}
	return lease, damage, nil
}

func (p *Pool[C]) enqueue(footprint Footprint) *Lease[C] {
	p.mu.Lock()
	defer p.mu.Unlock()
	lease := &Lease[C]{pool: p, footprint: footprint, granted: make(chan struct{})}
	p.queue = append(p.queue, lease)
	p.grantLeases()
	return lease
}

// awaitGrant reports whether the lease was granted before ctx ended.
func (l *Lease[C]) awaitGrant(ctx context.Context) bool {
	for {
		select {
		case <-l.granted:
			return true
		case <-ctx.Done():
			return false
		case <-time.After(growAfter):
			l.pool.grow()
		}
	}
}

// grantLeases grants each queued lease that fits, and reports whether one must wait for lack of a cluster.
// The caller must hold the lock.
func (p *Pool[C]) grantLeases() (lacksCluster bool) {
	running := 0
	for _, s := range p.slots {
		running += len(s.leases)
	}
	usable := slices.Clone(p.slots[:min(p.limits.clusters, len(p.slots))])
	var stillQueued []*Lease[C]
	for _, lease := range p.queue {
		if running >= p.limits.lifecycles {
			stillQueued = append(stillQueued, lease)
			continue
		}
		// Lifecycles that can share gather on the fullest cluster, which leaves the others for those that cannot.
		slices.SortStableFunc(usable, func(a, b *slot[C]) int { return len(b.leases) - len(a.leases) })
		at := slices.IndexFunc(usable, func(s *slot[C]) bool { return s.admits(lease, lease.footprint) })
		if at >= 0 {
			running++
			lease.slot = usable[at]
			lease.slot.leases = append(lease.slot.leases, lease)
			close(lease.granted)
			continue
		}
		lacksCluster = true
		stillQueued = append(stillQueued, lease)
		if lease.footprint.Exclusive && len(usable) > 0 && p.mustDrainACluster() {
			usable = usable[:len(usable)-1] // later leases stay off the emptiest cluster, so that this one's turn comes
		}
	}
	p.queue = stillQueued
	return lacksCluster
}

// mustDrainACluster reports whether a lease that needs a whole cluster would otherwise wait without end.
// It would not if one of several clusters is already in exclusive use, since it can have that one next.
func (p *Pool[C]) mustDrainACluster() bool {
	inExclusiveUse := func(s *slot[C]) bool { return len(s.leases) == 1 && s.leases[0].footprint.Exclusive }
	return len(p.slots) == 1 || !slices.ContainsFunc(p.slots, inExclusiveUse)
}

// admits reports whether a lease could have a footprint without a clash with the slot's other leases.
func (s *slot[C]) admits(lease *Lease[C], footprint Footprint) bool {
	return !slices.ContainsFunc(s.leases, func(other *Lease[C]) bool { return other != lease && other.footprint.Clashes(footprint) })
}

// Cluster returns the cluster that the lease is for.
func (l *Lease[C]) Cluster() C {
	l.pool.mu.Lock()
	defer l.pool.mu.Unlock()
	return l.slot.cluster
}

// Footprint returns what the lease covers by now.
func (l *Lease[C]) Footprint() Footprint {
	l.pool.mu.Lock()
	defer l.pool.mu.Unlock()
	return l.footprint
}

// Extend adds to the lease's footprint. It returns a ClashError if the lifecycle cannot have that on this cluster.
func (l *Lease[C]) Extend(ctx context.Context, more Footprint) error {
	grown, err := l.add(more)
	// A lifecycle that has finished may have used what was added, and may not be cleaned up yet.
	if grown && l.Cluster().CleanUp(ctx) != nil {
		return ErrNeedsExclusiveCluster
	}
	return err
}

func (l *Lease[C]) add(more Footprint) (grown bool, err error) {
	l.pool.mu.Lock()
	defer l.pool.mu.Unlock()
	if more.Exclusive || !l.slot.admits(l, more) {
		return false, ClashError{more}
	}
	before := l.footprint.size()
	l.footprint = l.footprint.With(more)
	return l.footprint.size() > before, nil
}

// Release gives up the place on the cluster, or in the queue.
func (l *Lease[C]) Release() {
	p := l.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	isThis := func(other *Lease[C]) bool { return other == l }
	p.queue = slices.DeleteFunc(p.queue, isThis)
	if l.slot != nil {
		l.slot.leases = slices.DeleteFunc(l.slot.leases, isThis)
	}
	p.grantLeases()
}
