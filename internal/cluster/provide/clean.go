package provide

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/lifecycle/lifecycle/internal/cache"
	"github.com/lifecycle/lifecycle/internal/cluster/embedded"
	"github.com/lifecycle/lifecycle/internal/cluster/kind"
	"github.com/lifecycle/lifecycle/internal/rundir"
)

// removeTimeout keeps an engine that hangs from holding up a run that doesn't need it.
const removeTimeout = 30 * time.Second

// Clean removes the clusters and files of this user's runs that have ended,
// kept clusters included, and lists them on out. It leaves live runs alone.
func Clean(ctx context.Context, out io.Writer) error {
	removed, err := sweep(ctx, out, true)
	if removed == 0 && err == nil {
		_, err = fmt.Fprintln(out, "Nothing to remove.")
	}
	return err
}

func sweep(ctx context.Context, out io.Writer, keptToo bool) (removed int, err error) {
	dirs, err := rundir.Abandoned()
	for _, dir := range dirs {
		if keptToo || !dir.Kept() {
			err = errors.Join(err, removeRun(ctx, dir, out))
			removed++
		}
		err = errors.Join(err, dir.Release())
	}
	partial, cacheErr := cache.Sweep()
	for _, path := range partial {
		_, _ = fmt.Fprintf(out, "Removed %s\n", path)
	}
	return removed + len(partial), errors.Join(err, cacheErr)
}

func removeRun(ctx context.Context, dir *rundir.Dir, out io.Writer) error {
	ctx, cancel := context.WithTimeout(ctx, removeTimeout)
	defer cancel()
	name, err := kind.RemoveLeftover(ctx, dir.Path)
	if err != nil {
		return err
	}
	if name != "" {
		_, _ = fmt.Fprintf(out, "Removed the kind cluster %s\n", name)
	}
	if err := embedded.RemoveLeftover(dir.Path); err != nil {
		return err
	}
	if err := dir.Remove(); err != nil {
		return err
	}
	_, err = fmt.Fprintf(out, "Removed %s\n", dir.Path)
	return err
}
