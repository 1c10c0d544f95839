package run

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/lifecycle/lifecycle/internal/cluster/existing"

	"golang.org/x/sync/semaphore"

	"github.com/lifecycle/lifecycle/internal/cluster"
	"github.com/lifecycle/lifecycle/internal/cluster/provide"
	"github.com/lifecycle/lifecycle/internal/cluster/rundir"
	"github.com/lifecycle/lifecycle/internal/record/observe"
)

// testCluster is a cluster with its recorder, and what earlier lifecycles left on it.
type testCluster struct {
	cluster.Cluster
	observer *observe.Observer
	dir      *rundir.Dir
	// fellBack carries Info.FellBack over to a replacement.
	fellBack bool

	// tidying is held while finished lifecycles are cleaned up.
	tidying sync.Mutex

	mu sync.Mutex
	// finished are cleaned up before the next lifecycle, and so never after the last.
	finished []*cleanup
	// damage says why the cluster is unfit for another lifecycle.
	damage error
	// uncleaned says what could not be removed from an existing cluster.
	uncleaned []error

	// loading is held by whoever loads an image, and guards loaded.
	loading *semaphore.Weighted
	// loaded holds the names of the images behind each "loadImages" entry.
	loaded map[string][]string
}

func startCluster(ctx context.Context, options cluster.Options) (_ *testCluster, err error) {
	c := &testCluster{loading: semaphore.NewWeighted(1), loaded: map[string][]string{}}
	defer func() {
		if err != nil {
			err = errors.Join(err, c.remove())
		}
	}()
	if c.dir, err = rundir.New(); err != nil {
		return nil, err
	}
	started, err := provide.Start(ctx, options)
	if err != nil {
		return nil, err
	}
	if c.Cluster = started; !c.disposable() {
		// Only "lifecycle clean" may act on someone's cluster, and not any later run.
		if err := errors.Join(existing.Bookmark(c.dir.Path, options), c.dir.Keep()); err != nil {
			return nil, err
		}
	}
	if c.observer, err = observe.Start(ctx, c.Cluster); err != nil {
		return nil, err
	}
	return c, nil
}

func (c *testCluster) remove() error {
	errs := c.cleanupErrors()
	if c.observer != nil {
		c.observer.Close()
	}
	if c.Cluster != nil {
		errs = append(errs, c.Close())
	}
	if c.dir != nil && len(ledgersIn(c.dir.Path)) > 0 {
		errs = append(errs, c.dir.Release())
	} else if c.dir != nil {
		errs = append(errs, c.dir.Remove())
	}
	return errors.Join(errs...)
}

// disposable reports whether the cluster may be damaged. On any other, only what the run created is touched.
func (c *testCluster) disposable() bool { return c.Info().Capabilities.Disposable }

// addCleanupError notes a cleanup that failed on a cluster that cannot be replaced.
func (c *testCluster) addCleanupError(err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.uncleaned = append(c.uncleaned, err)
}

func (c *testCluster) cleanupErrors() []error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.uncleaned)
}

// load loads an image unless that has succeeded before, and returns its names.
func (c *testCluster) load(ctx context.Context, image string) ([]string, error) {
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

// tidy cleans up after the finished lifecycles, and says if the cluster is unfit.
func (c *testCluster) tidy(ctx context.Context) error {
	c.tidying.Lock()
	defer c.tidying.Unlock()
	c.mu.Lock()
	finished := c.finished
	c.finished = nil
	c.mu.Unlock()
	errs := make([]error, len(finished))
	var cleaning sync.WaitGroup
	for i, cleanup := range finished {
		cleaning.Go(func() { errs[i] = cmp.Or(cleanup.run(ctx), cleanup.checkClusterUnchanged()) })
	}
	cleaning.Wait()
	if c.damage == nil {
		c.damage = errors.Join(append(errs, context.Cause(c.observer.Context()))...)
	}
	return c.damage
}
