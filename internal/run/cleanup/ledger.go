package cleanup

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/lifecycle/lifecycle/internal/cluster"
	"github.com/lifecycle/lifecycle/internal/cluster/existing"
	"github.com/lifecycle/lifecycle/internal/cluster/rundir"
	"github.com/lifecycle/lifecycle/internal/record/observe"
	"github.com/lifecycle/lifecycle/internal/run/guard"
	"github.com/lifecycle/lifecycle/internal/run/session"
)

// On an existing cluster, each lifecycle notes what it creates in a ledger in the run's folder. The ledger is
// removed when the lifecycle has been cleaned up.
const ledgerSuffix = ".ledger"

// PrepareDir stores in a run's folder what "lifecycle clean" needs to reconnect to an existing cluster. It does nothing for
// a disposable cluster.
func PrepareDir(c cluster.Cluster, dir *rundir.Dir, options cluster.Options) error {
	if !guard.IsUserOwned(c) {
		return nil
	}
	// Keep stops later runs from cleaning up after this one, since they must not act on the user's cluster unasked. That is
	// left to "lifecycle clean".
	return errors.Join(existing.SaveBookmark(dir.Path, options), dir.Keep())
}

// IsPending reports whether a run's folder has the ledger of a lifecycle that was not cleaned up.
func IsPending(dir string) bool { return len(ledgersIn(dir)) > 0 }

func ledgersIn(dir string) []string {
	entries, _ := os.ReadDir(dir) // a folder that cannot be read cannot be removed either
	var files []string
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), ledgerSuffix) {
			files = append(files, filepath.Join(dir, entry.Name()))
		}
	}
	return files
}

// Resume cleans up an existing cluster from the ledgers in an earlier run's folder. It prints to out which objects it
// removed, and which it left on purpose.
func Resume(ctx context.Context, dir string, out io.Writer) error {
	if !IsPending(dir) {
		return nil
	}
	if err := resumeAll(ctx, dir, out); err != nil {
		return fmt.Errorf("cleaning up an existing cluster: %w; try again, or remove %s to forget about it", err, dir)
	}
	return nil
}

func resumeAll(ctx context.Context, dir string, out io.Writer) error {
	found, contextName, err := existing.Reconnect(ctx, dir)
	if err != nil {
		return err
	}
	observer, err := observe.Start(ctx, found)
	if err != nil {
		return err
	}
	defer observer.Close()
	var errs []error
	for _, ledger := range ledgersIn(dir) {
		c, err := resumeLedger(ctx, found, observer, ledger)
		if err == nil {
			err = c.runAndList(ctx, contextName, out)
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

func resumeLedger(ctx context.Context, found cluster.Cluster, observer *observe.Observer, ledger string) (*Cleanup, error) {
	resumed, err := observer.Resume(ctx, ledger)
	if err != nil {
		return nil, err
	}
	s, err := session.New(found, observer, resumed, &session.Log{Debug: io.Discard})
	if err != nil {
		return nil, err
	}
	return newCleanup(s, ledger), nil
}

func (c *Cleanup) runAndList(ctx context.Context, contextName string, out io.Writer) error {
	found := c.remaining(c.session.View())
	if err := c.Run(ctx); err != nil {
		return err
	}
	for o, reason := range c.Spared {
		_, _ = fmt.Fprintf(out, "Left %s on context %q, since %s\n", o, contextName, reason)
	}
	for _, o := range found {
		if o.Parent != "" || c.spared[o.UID] != "" { // an object that came from another one is not listed
			continue
		}
		name := o.String()
		if o.Namespace != "" {
			name += " in " + o.Namespace
		}
		_, _ = fmt.Fprintf(out, "Removed %s from context %q\n", name, contextName)
	}
	return nil
}
