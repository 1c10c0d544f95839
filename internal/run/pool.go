package run

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/lifecycle/lifecycle/internal/cluster"
)

// pool lends a cluster to lifecycles in turn, and replaces it when one has damaged it.
type pool struct {
	options cluster.Options
	// turns lets lifecycles share the cluster, or take all of it.
	turns *semaphore.Weighted
	// runs counts the runs under way.
	runs sync.WaitGroup

	mu      sync.Mutex
	cluster *testCluster
	// open lasts from start until close is called.
	open context.Context
	shut context.CancelFunc
}

var errNotStarted = errors.New("the harness is not started, or was closed")

func (p *pool) start(ctx context.Context) (err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.cluster != nil {
		return errors.New("the harness is already started")
	}
	if p.cluster, err = startCluster(ctx, p.options); err != nil {
		return err
	}
	p.open, p.shut = context.WithCancel(context.Background())
	return nil
}

func (p *pool) current() *testCluster {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.cluster
}

// enter admits a run. close ends its context, and waits until it has left.
func (p *pool) enter(parent context.Context) (ctx context.Context, leave func(), err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.cluster == nil || p.open.Err() != nil {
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

// close ends the runs under way, and then gives up the cluster.
func (p *pool) close() error {
	p.mu.Lock()
	if p.cluster != nil {
		p.shut()
	}
	p.mu.Unlock()
	p.runs.Wait()

	p.mu.Lock()
	defer p.mu.Unlock()
	if p.cluster == nil {
		return nil
	}
	err := p.cluster.remove()
	p.cluster = nil
	return err
}

// wholeCluster is the weight of a turn that nobody shares.
const wholeCluster = 1 << 20

// takeTurn waits until a lifecycle may begin, on a cluster that no earlier one has marked.
func (p *pool) takeTurn(ctx context.Context, alone bool) (c *testCluster, done func(), err error) {
	weight := int64(1)
	if alone {
		weight = wholeCluster
	}
	for {
		if err := p.turns.Acquire(ctx, weight); err != nil {
			return nil, nil, err
		}
		done = func() { p.turns.Release(weight) }
		c = p.current()
		damage := c.tidy(ctx)
		switch {
		case ctx.Err() != nil:
			err = context.Cause(ctx)
		case damage != nil && weight < wholeCluster:
			done()
			weight = wholeCluster
			continue
		case damage != nil:
			c, err = p.replace(ctx, c, damage)
		}
		if err != nil {
			done()
			return nil, nil, err
		}
		return c, done, nil
	}
}

// replace puts a fresh cluster in the place of a damaged one.
func (p *pool) replace(ctx context.Context, old *testCluster, damage error) (*testCluster, error) {
	_, _ = fmt.Fprintf(p.options.Notices, "starting afresh: %v\n", damage)
	options := p.options
	options.Type = old.Info().Type
	fresh, err := startCluster(ctx, options)
	if err != nil {
		return nil, fmt.Errorf("%w, and no other cluster is available: %w", damage, err)
	}
	fresh.uncleaned, old.uncleaned = old.uncleaned, nil // the turn is ours alone
	fresh.fellBack = old.fellBack || old.Info().FellBack
	p.mu.Lock()
	p.cluster = fresh
	p.mu.Unlock()
	if err := old.remove(); err != nil {
		_, _ = fmt.Fprintf(p.options.Notices, "removing the old cluster: %v\n", err)
	}
	return fresh, nil
}
