package run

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
	"github.com/lifecycle/lifecycle/internal/record/observe"
)

// On an existing cluster each lifecycle keeps a ledger in the run's folder, until it has been cleaned up.
const ledgerSuffix = ".ledger"

func ledgersIn(dir string) (files []string) {
	entries, _ := os.ReadDir(dir) // what cannot be read cannot be removed either
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), ledgerSuffix) {
			files = append(files, filepath.Join(dir, entry.Name()))
		}
	}
	return files
}

// Undo removes from an existing cluster what the run that had a folder left there, and lists it on out.
func Undo(ctx context.Context, dir string, out io.Writer) error {
	ledgers := ledgersIn(dir)
	if len(ledgers) == 0 {
		return nil
	}
	if err := undo(ctx, dir, ledgers, out); err != nil {
		return fmt.Errorf("cleaning up an existing cluster: %w; try again, or remove %s to forget about it", err, dir)
	}
	return nil
}

func undo(ctx context.Context, dir string, ledgers []string, out io.Writer) error {
	found, name, err := existing.Return(ctx, dir)
	if err != nil {
		return err
	}
	c := &testCluster{Cluster: found}
	if c.observer, err = observe.Start(ctx, found); err != nil {
		return err
	}
	defer c.observer.Close()
	for _, ledger := range ledgers {
		err = errors.Join(err, undoLifecycle(ctx, c, ledger, name, out))
	}
	return err
}

func undoLifecycle(ctx context.Context, c *testCluster, ledger, contextName string, out io.Writer) error {
	resumed, _, err := c.observer.Resume(ctx, ledger)
	if err != nil {
		return err
	}
	s, err := newSession(c, resumed, &phaseLog{options: Options{Cluster: cluster.Options{Debug: io.Discard}}})
	if err != nil {
		return err
	}
	s.ledger = ledger
	cleanup := newCleanup("", s)
	found := cleanup.remaining(s.View())
	if err := cleanup.run(ctx); err != nil {
		return err
	}
	for o, reason := range cleanup.sparedObjects {
		_, _ = fmt.Fprintf(out, "Left %s on context %q, since %s\n", o, contextName, reason)
	}
	for _, o := range found {
		if o.Parent == "" && cleanup.spared[o.UID] == "" {
			_, _ = fmt.Fprintf(out, "Removed %s from context %q\n", strings.TrimSuffix(o.String()+" in "+o.Namespace, " in "), contextName)
		}
	}
	return nil
}
