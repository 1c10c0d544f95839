// Package provide starts the cluster that the options ask for, and removes
// the clusters and files that earlier runs left behind.
package provide

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/lifecycle/lifecycle/internal/cluster"
	"github.com/lifecycle/lifecycle/internal/cluster/embedded"
	"github.com/lifecycle/lifecycle/internal/cluster/embedded/binaries"
	"github.com/lifecycle/lifecycle/internal/cluster/existing"
	"github.com/lifecycle/lifecycle/internal/cluster/kind"
	"github.com/lifecycle/lifecycle/internal/cluster/rundir"
)

// Start returns a cluster that is ready for use. It sets opts.Dir itself, and accepts nil for opts.Notices and opts.Debug. ctx
// applies only to the startup: the cluster runs until it is closed.
func Start(ctx context.Context, opts cluster.Options) (cluster.Cluster, error) {
	if err := Validate(opts); err != nil {
		return nil, err
	}
	opts.Version = expandVersion(opts.Version)
	opts.Notices = cmp.Or(opts.Notices, io.Discard)
	opts.Debug = cmp.Or(opts.Debug, io.Discard)
	if _, err := removeEndedRuns(ctx, opts.Debug, nil); err != nil {
		_, _ = fmt.Fprintf(opts.Debug, "cleaning up after earlier runs: %v\n", err)
	}
	if opts.Type == cluster.Existing {
		return existing.Start(ctx, opts)
	}

	dir, err := rundir.New()
	if err != nil {
		return nil, err
	}
	opts.Dir = dir.Path
	started, err := startKindOrEmbedded(ctx, opts)
	if err != nil {
		return nil, errors.Join(err, removeRunDir(dir))
	}
	c := &temporaryCluster{Cluster: started, dir: dir, keep: opts.Keep, auto: isAuto(opts)}
	c.close = sync.OnceValue(c.shutDown)
	if c.stopLoadBalancer, err = startFakeLoadBalancer(started.Config()); err != nil {
		return nil, errors.Join(err, started.Close(), removeRunDir(dir))
	}
	return c, nil
}

func isAuto(opts cluster.Options) bool { return opts.Type == "" || opts.Type == cluster.Auto }

// startKindOrEmbedded starts the requested type of cluster. For Auto, it prefers kind and falls back to embedded.
func startKindOrEmbedded(ctx context.Context, opts cluster.Options) (cluster.Cluster, error) {
	if opts.Type == cluster.Embedded {
		return startEmbedded(ctx, opts)
	}
	plan, kindErr := kind.Prepare(ctx, opts)
	switch {
	case kindErr == nil:
		if isAuto(opts) {
			_, _ = fmt.Fprintf(opts.Notices, "Using kind: %s answers and has %s.\n", plan.Engine, plan.Image)
		}
		return plan.Start(ctx, opts)
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case !isAuto(opts):
		return nil, fmt.Errorf("kind cannot run: %w", kindErr)
	}
	if embeddedErr := cmp.Or(embedded.Available(), binaries.CheckVersion(Version(opts))); embeddedErr != nil {
		return nil, fmt.Errorf("no cluster can run here\n  kind: %w\n  embedded: %w", kindErr, embeddedErr)
	}
	_, _ = fmt.Fprintf(opts.Notices, "Using the embedded cluster: %v.\n", kindErr)
	return startEmbedded(ctx, opts)
}

func startEmbedded(ctx context.Context, opts cluster.Options) (cluster.Cluster, error) {
	// Programs that the user supplies may have any version, unless the user also names one.
	if opts.BinaryDir == "" {
		opts.Version = Version(opts)
	}
	return embedded.Start(ctx, opts)
}

// temporaryCluster wraps a kind or embedded cluster that was started for this run. Closing it also stops its fake load
// balancer and removes the run's folder.
type temporaryCluster struct {
	cluster.Cluster
	dir *rundir.Dir
	// keep is true if Close must leave the cluster running.
	keep bool
	// auto is true if the user left the choice of the cluster type to us.
	auto             bool
	stopLoadBalancer func()
	// close calls shutDown once.
	close func() error
}

func (c *temporaryCluster) Info() cluster.Info {
	info := c.Cluster.Info()
	info.FellBack = c.auto && info.Type == cluster.Embedded
	return info
}

func (c *temporaryCluster) Close() error { return c.close() }

func (c *temporaryCluster) shutDown() error {
	c.stopLoadBalancer()
	if c.keep {
		return errors.Join(c.dir.Keep(), c.Cluster.Close(), c.dir.Release())
	}
	if err := errors.Join(c.Cluster.Close(), removeRunDir(c.dir)); err != nil {
		return fmt.Errorf("%w; 'lifecycle clean' removes what is left", err)
	}
	return nil
}

// removeRunDir removes the run's folder. If a kind cluster could not be removed, it only unlocks the folder, because a later
// run needs the file kind.json in that folder to find that cluster.
func removeRunDir(dir *rundir.Dir) error {
	if kind.HasLeftover(dir.Path) {
		return dir.Release()
	}
	return dir.Remove()
}
