package run

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/lifecycle/lifecycle/internal/cluster"
	"github.com/lifecycle/lifecycle/internal/cluster/existing"
	"github.com/lifecycle/lifecycle/internal/model/kube"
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
	resumed, last, err := c.observer.Resume(ctx, ledger)
	if err != nil {
		return err
	}
	s, err := newSession(c, resumed, &phaseLog{options: Options{Cluster: cluster.Options{Debug: io.Discard}}})
	if err != nil {
		return err
	}
	s.ledger = ledger
	v, cleanup := s.View(), &cleanup{session: s, spared: map[string]bool{}}
	for _, o := range v.Objects {
		if guests := guestsOf(v, o, last, s.Scope().Random); len(guests) > 0 {
			cleanup.spared[o.UID] = true
			_, _ = fmt.Fprintf(out, "Left %s on context %q, since others have come to use it: %s\n", o, contextName, observe.Names(guests))
		}
	}
	doomed := slices.DeleteFunc(cleanup.remains(v), func(o *observe.Object) bool { return o.Parent != "" })
	if err := cleanup.run(ctx); err != nil {
		return err
	}
	for _, o := range doomed {
		_, _ = fmt.Fprintf(out, "Removed %s from context %q\n", strings.TrimSuffix(o.String()+" in "+o.Namespace, " in "), contextName)
	}
	return nil
}

// guestsOf returns what others have made since a time, and would lose with one of the lifecycle's
// CRDs or namespaces. Nobody is taken to move into a namespace whose name was made up.
func guestsOf(v *observe.View, host *observe.Object, since time.Time, random []string) []*observe.Object {
	if !host.FromLifecycle() || !host.Is(kube.CRD) && !host.Is(kube.Namespace) {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(v.Objects), func(o *observe.Object) bool {
		inside := host.Is(kube.Namespace) && o.Namespace == host.Name || o.Resource.CRD() == host.Ref
		return !inside || o.FromLifecycle() || len(o.Owners()) > 0 || o.Live.GetCreationTimestamp().Time.Before(since.Truncate(time.Second)) || slices.Contains(random, o.Namespace)
	})
}
