package pool

import (
	"context"
	"slices"
	"time"
)

// addClusterAfter is how long a lifecycle waits in the queue before the pool starts another cluster.
// Starting a cluster takes about that long.
const addClusterAfter = time.Second

// Lease is one lifecycle's right to use a cluster, within the limits of its footprint.
type Lease[C Cluster] struct {
	pool *Pool[C]
	// granted is closed once slot is set.
	granted chan struct{}

	// pool.mu guards the fields below.
	footprint Footprint
	slot      *slot[C]
}

// Acquire waits until a cluster can take a lifecycle with the footprint, and deletes what finished lifecycles left on that
// cluster. If that cleanup fails, Acquire replaces the cluster. The caller must call Release on the lease.
func (p *Pool[C]) Acquire(ctx context.Context, footprint Footprint) (*Lease[C], error) {
	lease, cleanUpErr, err := p.acquireAndCleanUp(ctx, footprint)
	if cleanUpErr != nil && !footprint.Exclusive {
		// A cluster can be replaced only while no other lifecycle is using it.
		lease.Release()
		lease, cleanUpErr, err = p.acquireAndCleanUp(ctx, WholeCluster)
	}
	if err != nil {
		return nil, err
	}
	if cleanUpErr != nil {
		if err := p.replace(ctx, lease.slot, cleanUpErr); err != nil {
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

// acquireAndCleanUp waits for a lease, and then calls CleanUp on the leased cluster. cleanUpErr is the result of that call, and
// comes with a valid lease. err is set, and the lease is nil, only if ctx ended.
func (p *Pool[C]) acquireAndCleanUp(ctx context.Context, footprint Footprint) (lease *Lease[C], cleanUpErr, err error) {
	lease = p.enqueue(footprint)
	if lease.awaitGrant(ctx) {
		cleanUpErr = lease.Cluster().CleanUp(ctx)
	}
	if ctx.Err() != nil {
		lease.Release()
		return nil, nil, context.Cause(ctx)
	}
	return lease, cleanUpErr, nil
}

func (p *Pool[C]) enqueue(footprint Footprint) *Lease[C] {
	p.mu.Lock()
	defer p.mu.Unlock()
	lease := &Lease[C]{pool: p, footprint: footprint, granted: make(chan struct{})}
	p.queue = append(p.queue, lease)
	p.grantLeases()
	return lease
}

// awaitGrant waits until the lease is granted, and returns false if ctx ends first. While it waits,
// it asks the pool for another cluster.
func (l *Lease[C]) awaitGrant(ctx context.Context) bool {
	for {
		select {
		case <-l.granted:
			return true
		case <-ctx.Done():
			return false
		case <-time.After(addClusterAfter):
			l.pool.addClusterIfNeeded()
		}
	}
}

// grantLeases assigns a cluster to each queued lease that one can take. It reports whether a lease stays queued because it
// clashes on every cluster, and not because of the limit on parallel lifecycles. The caller must hold p.mu.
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
		// The cluster with the most leases is tried first, so that the others stay free for
		// lifecycles that need a whole cluster.
		slices.SortStableFunc(usable, func(a, b *slot[C]) int { return len(b.leases) - len(a.leases) })
		index := slices.IndexFunc(usable, func(s *slot[C]) bool { return s.admits(lease, lease.footprint) })
		if index >= 0 {
			running++
			lease.slot = usable[index]
			lease.slot.leases = append(lease.slot.leases, lease)
			close(lease.granted)
			continue
		}
		lacksCluster = true
		stillQueued = append(stillQueued, lease)
		if lease.footprint.Exclusive && len(usable) > 0 && p.mustDrainACluster() {
			// Later leases in the queue may not use the cluster with the fewest leases, so that it becomes free for this lease.
			usable = usable[:len(usable)-1]
		}
	}
	p.queue = stillQueued
	return lacksCluster
}

// mustDrainACluster reports whether the pool must stop granting leases on one cluster, so that a lease which needs a whole
// cluster does not wait for ever. That is unnecessary if one of several clusters already has an exclusive lease, because the
// waiting lease can have that cluster next.
func (p *Pool[C]) mustDrainACluster() bool {
	inExclusiveUse := func(s *slot[C]) bool { return len(s.leases) == 1 && s.leases[0].footprint.Exclusive }
	return len(p.slots) == 1 || !slices.ContainsFunc(p.slots, inExclusiveUse)
}

// admits reports whether the footprint clashes with none of the leases on the slot's cluster, apart from the given lease.
func (s *slot[C]) admits(lease *Lease[C], footprint Footprint) bool {
	return !slices.ContainsFunc(s.leases, func(other *Lease[C]) bool { return other != lease && other.footprint.Clashes(footprint) })
}

// Cluster returns the cluster that the lease is for.
func (l *Lease[C]) Cluster() C {
	l.pool.mu.Lock()
	defer l.pool.mu.Unlock()
	return l.slot.cluster
}

// Footprint returns the lease's current footprint, including what Extend has added.
func (l *Lease[C]) Footprint() Footprint {
	l.pool.mu.Lock()
	defer l.pool.mu.Unlock()
	return l.footprint
}

// Extend adds to the lease's footprint. It returns a ClashError if the addition clashes with another lease on the cluster,
// needs the whole cluster, or requires a cleanup that fails.
func (l *Lease[C]) Extend(ctx context.Context, more Footprint) error {
	grown, err := l.addToFootprint(more)
	// A finished lifecycle may have used the objects or API groups that were just added, and its
	// leftovers may still be on the cluster.
	if grown && l.Cluster().CleanUp(ctx) != nil {
		return ErrNeedsExclusiveCluster
	}
	return err
}

func (l *Lease[C]) addToFootprint(more Footprint) (grown bool, err error) {
	l.pool.mu.Lock()
	defer l.pool.mu.Unlock()
	if more.Exclusive || !l.slot.admits(l, more) {
		return false, ClashError{more}
	}
	before := l.footprint.size()
	l.footprint = l.footprint.With(more)
	return l.footprint.size() > before, nil
}

// Release ends the lease, or removes it from the queue if it was not granted yet.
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
