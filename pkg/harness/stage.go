package harness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/lifecycle/lifecycle/internal/cluster"
	"github.com/lifecycle/lifecycle/internal/cluster/provide"
	"github.com/lifecycle/lifecycle/internal/observe"
	"github.com/lifecycle/lifecycle/internal/rundir"
)

// stage is a cluster with its recorder, and what earlier lifecycles left on it.
type stage struct {
	cluster  cluster.Cluster
	observer *observe.Observer
	dir      *rundir.Dir
	// fellBack carries Info.FellBack over to a replacement.
	fellBack bool

	// tidying is held while finished lifecycles are cleaned up.
	tidying sync.Mutex

	mu sync.Mutex
	// finished are cleaned up before the next lifecycle, and so never after the last.
	finished []*lifecycle
	// damage says why the cluster is unfit for another lifecycle.
	damage error
	// stranded says what could not be removed from an existing cluster.
	stranded []error
	// loaded holds the names of the images behind each "loadImages" entry.
	loaded map[string]func() ([]string, error)
}

func startStage(ctx context.Context, options cluster.Options) (_ *stage, err error) {
	s := &stage{loaded: map[string]func() ([]string, error){}}
	defer func() {
		if err != nil {
			err = errors.Join(err, s.close())
		}
	}()
	if s.dir, err = rundir.New(); err != nil {
		return nil, err
	}
	started, err := provide.Start(ctx, options)
	if err != nil {
		return nil, err
	}
	s.cluster = started
	if s.observer, err = observe.Start(ctx, s.cluster); err != nil {
		return nil, err
	}
	return s, nil
}

func (s *stage) close() error {
	errs := s.strandings()
	if s.observer != nil {
		s.observer.Close()
	}
	if s.cluster != nil {
		errs = append(errs, s.cluster.Close())
	}
	if s.dir != nil {
		errs = append(errs, s.dir.Remove())
	}
	return errors.Join(errs...)
}

func (s *stage) existing() bool { return s.cluster.Info().Type == cluster.Existing }

// strand notes a cleanup that failed on a cluster that cannot be replaced.
func (s *stage) strand(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stranded = append(s.stranded, err)
}

func (s *stage) strandings() []error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.stranded)
}

// load loads an image once, and returns its names.
func (s *stage) load(ctx context.Context, image string) ([]string, error) {
	s.mu.Lock()
	if s.loaded[image] == nil {
		s.loaded[image] = sync.OnceValues(func() ([]string, error) { return s.cluster.LoadImage(ctx, image) })
	}
	load := s.loaded[image]
	s.mu.Unlock()
	return load()
}

// tidy cleans up after the finished lifecycles, and says if the cluster is unfit.
func (s *stage) tidy(ctx context.Context) error {
	s.tidying.Lock()
	defer s.tidying.Unlock()
	s.mu.Lock()
	finished := s.finished
	s.finished = nil
	s.mu.Unlock()
	errs := make([]error, len(finished))
	var cleaning sync.WaitGroup
	for i, l := range finished {
		cleaning.Go(func() { errs[i] = cmp.Or(l.cleanUp(ctx), l.vandalism()) })
	}
	cleaning.Wait()
	if s.damage == nil {
		s.damage = errors.Join(append(errs, context.Cause(s.observer.Context()))...)
	}
	return s.damage
}

// wholeCluster is the weight of a turn that nobody shares.
const wholeCluster = 1 << 20

// takeTurn waits until a lifecycle may begin, on a cluster that no earlier one has marked.
func (h *Harness) takeTurn(ctx context.Context, alone bool) (s *stage, done func(), err error) {
	weight := int64(1)
	if alone {
		weight = wholeCluster
	}
	for {
		if err := h.turns.Acquire(ctx, weight); err != nil {
			return nil, nil, err
		}
		done = func() { h.turns.Release(weight) }
		s = h.current()
		damage := s.tidy(ctx)
		switch {
		case ctx.Err() != nil:
			err = context.Cause(ctx)
		case damage != nil && weight < wholeCluster:
			done()
			weight = wholeCluster
			continue
		case damage != nil:
			s, err = h.replace(ctx, s, damage)
		}
		if err != nil {
			done()
			return nil, nil, err
		}
		return s, done, nil
	}
}

// replace puts a fresh cluster in the place of a damaged one.
func (h *Harness) replace(ctx context.Context, old *stage, damage error) (*stage, error) {
	_, _ = fmt.Fprintf(h.options.Notices, "starting afresh: %v\n", damage)
	options := h.clusterOptions()
	options.Type = old.cluster.Info().Type
	fresh, err := startStage(ctx, options)
	if err != nil {
		return nil, fmt.Errorf("%w, and no other cluster could be had: %w", damage, err)
	}
	fresh.stranded, old.stranded = old.stranded, nil // the turn is ours alone
	fresh.fellBack = old.fellBack || old.cluster.Info().FellBack
	h.mu.Lock()
	h.stage = fresh
	h.mu.Unlock()
	if err := old.close(); err != nil {
		_, _ = fmt.Fprintf(h.options.Notices, "removing the old cluster: %v\n", err)
	}
	return fresh, nil
}
