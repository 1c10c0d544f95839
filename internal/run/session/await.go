package session

import (
	"context"
	"math"
	"sync"
	"time"

	"github.com/lifecycle/lifecycle/internal/record/observe"
)

const (
	// ControlPlaneTimeout bounds a wait for something that the control plane is sure to do.
	ControlPlaneTimeout = 100 * time.Second
	// TimeAfterSignal is how long a cleanup may go on after a signal. CI runners kill the process soon after that.
	TimeAfterSignal = 7 * time.Second
	// Forever is the time limit of a wait that only its context ends.
	Forever = time.Duration(math.MaxInt64)
)

// Await waits until a condition holds for the session's view, and reports whether it did within the limit.
func (s *Session) Await(ctx context.Context, limit time.Duration, condition func(*observe.View) bool) bool {
	const (
		// pollInterval is for conditions that come true as time passes, without any change on the cluster.
		pollInterval = 200 * time.Millisecond
		minimumPause = 10 * time.Millisecond
	)
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	for ctx.Err() == nil {
		changed := s.Changed()
		began := time.Now()
		if condition(s.View()) {
			return true
		}
		// A large release changes all the time, and each new view of it is costly. The pause grows with that cost.
		pause := time.After(minimumPause + 4*time.Since(began))
		select {
		case <-changed:
		case <-time.After(pollInterval):
		case <-ctx.Done():
		}
		select {
		case <-pause:
		case <-ctx.Done():
		}
	}
	return false
}

// Follow calls react after each change of the session's view, and also at regular intervals, until ctx ends.
func (s *Session) Follow(ctx context.Context, react func(*observe.View)) {
	s.Await(ctx, Forever, func(view *observe.View) bool {
		react(view)
		return false
	})
}

// Background runs a task in a goroutine. The returned function cancels the task's context and waits for its end.
func Background(ctx context.Context, task func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	running.Go(func() { task(ctx) })
	return func() {
		cancel()
		running.Wait()
	}
}

// WithGracePeriod returns a context that ends only some time after its parent, for work that must follow a signal.
func WithGracePeriod(parent context.Context, grace time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(parent))
	unregister := context.AfterFunc(parent, func() { time.AfterFunc(grace, cancel) })
	return ctx, func() {
		unregister()
		cancel()
	}
}
