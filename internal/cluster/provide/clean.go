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

// removeTimeout limits the removal of an earlier run's kind cluster, so that a
// container engine that hangs does not block a run that does not need it.
const removeTimeout = 30 * time.Second

// CleanExistingFunc removes the objects that an earlier run left on an existing cluster,
// and lists them on out. dir is that run's temporary folder.
type CleanExistingFunc func(ctx context.Context, dir string, out io.Writer) error

// Clean removes the clusters and files of this user's runs that have ended, including
// those kept with --keep, and lists them on out. It does not touch runs that are still alive.
func Clean(ctx context.Context, out io.Writer, cleanExisting CleanExistingFunc) error {
	removed, err := removeEndedRuns(ctx, out, cleanExisting)
	if removed == 0 && err == nil {
		_, err = fmt.Fprintln(out, "Nothing to remove.")
	}
	return err
}

// removeEndedRuns removes what ended runs have left, and returns the number of folders that it tried to remove. If
// cleanExisting is nil, it skips the runs whose folders rundir.Dir.Keep has marked, as it does for --keep.
func removeEndedRuns(ctx context.Context, out io.Writer, cleanExisting CleanExistingFunc) (removed int, err error) {
	includeKept := cleanExisting != nil
	dirs, err := rundir.LockAbandoned()
	for _, dir := range dirs {
		if includeKept || !dir.Kept() {
			err = errors.Join(err, removeRun(ctx, dir, out, cleanExisting))
			removed++
		}
		err = errors.Join(err, dir.Release())
	}
	partialEntries, cacheErr := cache.RemovePartial()
	for _, path := range partialEntries {
		_, _ = fmt.Fprintf(out, "Removed %s\n", path)
	}
	return removed + len(partialEntries), errors.Join(err, cacheErr)
}

// removeRun removes one ended run's objects or cluster, and then its folder.
func removeRun(ctx context.Context, dir *rundir.Dir, out io.Writer, cleanExisting CleanExistingFunc) error {
	if cleanExisting != nil {
		if err := cleanExisting(ctx, dir.Path, out); err != nil {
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
