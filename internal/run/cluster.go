package run

import (
	"cmp"
	"context"
	"errors"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/lifecycle/lifecycle/internal/cluster"
	"github.com/lifecycle/lifecycle/internal/cluster/provide"
	"github.com/lifecycle/lifecycle/internal/cluster/rundir"
	"github.com/lifecycle/lifecycle/internal/record/observe"
	"github.com/lifecycle/lifecycle/internal/run/cleanup"
	"github.com/lifecycle/lifecycle/internal/run/session"
)

// testCluster is a cluster with its recorder, its folder, and what earlier lifecycles left on it. It is a pool.Cluster.
type testCluster struct {
	cluster.Cluster
	observer *observe.Observer
	dir      *rundir.Dir

	// cleaning is held while finished lifecycles are cleaned up, and guards damage.
	cleaning sync.Mutex
	// damage says why the cluster is unfit for another lifecycle, or is nil.
	damage error

	// mu guards pending.
	mu sync.Mutex
	// pending are the cleanups to run before the next lifecycle.
	pending []*cleanup.Cleanup

	// loading is held while an image is loaded, and guards loaded. Unlike a mutex, the wait for it can be cancelled.
	loading *semaphore.Weighted
	// loaded maps each entry of "loadImages" that has been loaded to the names of its images.
	loaded map[string][]string
}

func startCluster(ctx context.Context, options cluster.Options) (*testCluster, error) {
	dir, err := rundir.New()
	if err != nil {
		return nil, err
	}
	c := &testCluster{dir: dir, loading: semaphore.NewWeighted(1), loaded: map[string][]string{}}
	if err := c.start(ctx, options); err != nil {
		return nil, errors.Join(err, c.Remove())
	}
	return c, nil
}

func (c *testCluster) start(ctx context.Context, options cluster.Options) error {
	started, err := provide.Start(ctx, options)
	if err != nil {
		return err
	}
	c.Cluster = started
	if err := cleanup.PrepareDir(started, c.dir, options); err != nil {
		return err
	}
	c.observer, err = observe.Start(ctx, started)
	return err
}

// Remove implements pool.Cluster.
func (c *testCluster) Remove() error {
	var errs []error
	if c.observer != nil {
		c.observer.Close()
	}
	if c.Cluster != nil {
		errs = append(errs, c.Close())
	}
	if cleanup.IsPending(c.dir.Path) { // "lifecycle clean" needs the folder
		return errors.Join(append(errs, c.dir.Release())...)
	}
	return errors.Join(append(errs, c.dir.Remove())...)
}

// beginSession begins to record a lifecycle, and returns its session with the cleanup that will undo it.
func (c *testCluster) beginSession(
	ctx context.Context, scope observe.Scope, log *session.Log,
) (*session.Session, *cleanup.Cleanup, error) {
	begun, err := c.observer.Begin(ctx, scope, log.Secrets)
	if err != nil {
		return nil, nil, err
	}
	s, err := session.New(c.Cluster, c.observer, begun, log)
	if err != nil {
		return nil, nil, err
	}
	undo, err := cleanup.New(s, c.dir.Path)
	if err != nil {
		s.End()
		return nil, nil, err
	}
	return s, undo, nil
}

// cleanUpLater leaves a cleanup to the next call of CleanUp.
func (c *testCluster) cleanUpLater(pending *cleanup.Cleanup) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.pending = append(c.pending, pending)
}

// CleanUp implements pool.Cluster.
func (c *testCluster) CleanUp(ctx context.Context) error {
	c.cleaning.Lock()
	defer c.cleaning.Unlock()
	c.mu.Lock()
	pending := c.pending
	c.pending = nil
	c.mu.Unlock()

	errs := make([]error, len(pending))
	var running sync.WaitGroup
	for i, one := range pending {
		running.Go(func() { errs[i] = cmp.Or(one.Run(ctx), one.CheckClusterUnchanged()) })
	}
	running.Wait()
	if c.damage == nil {
		c.damage = errors.Join(append(errs, context.Cause(c.observer.Context()))...)
	}
	return c.damage
}

// loadImageOnce loads an entry of "loadImages" unless that has succeeded before, and returns the names of its images.
func (c *testCluster) loadImageOnce(ctx context.Context, image string) ([]string, error) {
	if err := c.loading.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer c.loading.Release(1)
	if names, ok := c.loaded[image]; ok {
		return names, nil
	}
	names, err := c.LoadImage(ctx, image)
	if err == nil {
		c.loaded[image] = names
	}
	return names, err
}
