// Package provide starts the cluster that the options ask for, and removes
// what runs that were killed left behind.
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

// Start returns a cluster that is ready for use. It sets opts.Dir itself.
// ctx bounds the start only: the cluster runs until it is closed.
func Start(ctx context.Context, opts cluster.Options) (cluster.Cluster, error) {
	if err := Validate(opts); err != nil {
		return nil, err
	}
	opts.Version = complete(opts.Version)
	opts.Notices = cmp.Or(opts.Notices, io.Discard)
	opts.Debug = cmp.Or(opts.Debug, io.Discard)
	if _, err := sweep(ctx, opts.Debug, nil); err != nil {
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
	started, err := choose(ctx, opts)
	if err != nil {
		return nil, errors.Join(err, discard(dir))
	}
	c := &throwaway{Cluster: started, dir: dir, keep: opts.Keep, auto: isAuto(opts)}
	c.close = sync.OnceValue(c.shutDown)
	if c.stopAddresses, err = assignAddresses(started.Config()); err != nil {
		return nil, errors.Join(err, started.Close(), discard(dir))
	}
	return c, nil
}

func isAuto(opts cluster.Options) bool { return opts.Type == "" || opts.Type == cluster.Auto }

func choose(ctx context.Context, opts cluster.Options) (cluster.Cluster, error) {
	if opts.Type != cluster.Embedded {
		plan, noKind := kind.Prepare(ctx, opts)
		switch {
		case noKind == nil:
			if isAuto(opts) {
				_, _ = fmt.Fprintf(opts.Notices, "Using kind: %s answers and has %s.\n", plan.Engine, plan.Image)
			}
			return plan.Start(ctx, opts)
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case !isAuto(opts):
			return nil, fmt.Errorf("kind cannot run: %w", noKind)
		}
		if noEmbedded := cmp.Or(embedded.Available(), binaries.CheckVersion(Version(opts))); noEmbedded != nil {
			return nil, fmt.Errorf("no cluster can run here\n  kind: %w\n  embedded: %w", noKind, noEmbedded)
		}
		_, _ = fmt.Fprintf(opts.Notices, "Using the embedded cluster: %v.\n", noKind)
	}
	if opts.BinaryDir == "" {
		opts.Version = Version(opts)
	}
	return embedded.Start(ctx, opts)
}

// throwaway is a kind or embedded cluster with its folder and its load balancer.
type throwaway struct {
	cluster.Cluster
	dir           *rundir.Dir
	keep, auto    bool
	stopAddresses func()
	close         func() error
}

func (c *throwaway) Info() cluster.Info {
	info := c.Cluster.Info()
	info.FellBack = c.auto && info.Type == cluster.Embedded
	return info
}

func (c *throwaway) Close() error { return c.close() }

func (c *throwaway) shutDown() error {
	c.stopAddresses()
	if c.keep {
		return errors.Join(c.dir.Keep(), c.Cluster.Close(), c.dir.Release())
	}
	if err := errors.Join(c.Cluster.Close(), discard(c.dir)); err != nil {
		return fmt.Errorf("%w; 'lifecycle clean' removes what is left", err)
	}
	return nil
}

// discard removes the folder, unless it is the only record of a kind cluster that could not be removed.
func discard(dir *rundir.Dir) error {
	if kind.HasLeftover(dir.Path) {
		return dir.Release()
	}
	return dir.Remove()
}
