package provide

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/lifecycle/lifecycle/internal/cluster/cache"
	"github.com/lifecycle/lifecycle/internal/cluster/embedded"
	"github.com/lifecycle/lifecycle/internal/cluster/kind"
	"github.com/lifecycle/lifecycle/internal/cluster/rundir"
)

// removeTimeout keeps an engine that hangs from holding up a run that doesn't need it.
const removeTimeout = 30 * time.Second

// CleanExistingFunc removes what the run that had a folder made on an existing cluster, and lists it on out.
type CleanExistingFunc func(ctx context.Context, dir string, out io.Writer) error

// Clean removes the clusters and files of this user's runs that have ended,
// kept ones included, and lists them on out. It leaves live runs alone.
func Clean(ctx context.Context, out io.Writer, undo CleanExistingFunc) error {
	removed, err := sweep(ctx, out, undo)
	if removed == 0 && err == nil {
		_, err = fmt.Fprintln(out, "Nothing to remove.")
	}
	return err
}

// sweep spares what was kept, unless it is given undo.
func sweep(ctx context.Context, out io.Writer, undo CleanExistingFunc) (removed int, err error) {
	dirs, err := rundir.LockAbandoned()
	for _, dir := range dirs {
		if undo != nil || !dir.Kept() {
			err = errors.Join(err, removeRun(ctx, dir, out, undo))
			removed++
		}
		err = errors.Join(err, dir.Release())
	}
	partial, cacheErr := cache.RemovePartial()
	for _, path := range partial {
		_, _ = fmt.Fprintf(out, "Removed %s\n", path)
	}
	return removed + len(partial), errors.Join(err, cacheErr)
}

func removeRun(ctx context.Context, dir *rundir.Dir, out io.Writer, undo CleanExistingFunc) error {
	if undo != nil {
		if err := undo(ctx, dir.Path, out); err != nil {
			return err
		}
	}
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
