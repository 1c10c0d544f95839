package chart

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/lifecycle/lifecycle/internal/sys/interrupt"
)

// errEndless is the cause of a render that did not end in time.
var errEndless = errors.New("a template may loop without end")

// withinTimeout returns the output of execute, or an error once RenderTimeout has passed. Go's templates cannot be stopped, so
// execute then goes on until the program ends.
func (r Release) withinTimeout(execute func() (map[string]string, error)) (map[string]string, error) {
	// A short --timeout is meant for waits on the cluster, and must not fail a large chart on a busy machine.
	const leastTimeout = 10 * time.Second
	if r.RenderTimeout == 0 {
		return execute()
	}
	timeout := max(r.RenderTimeout, leastTimeout)
	cause := fmt.Errorf("rendering did not end within %s: %w. Look at each range and include, or raise --timeout",
		timeout, errEndless)
	ctx, cancel := context.WithTimeoutCause(context.Background(), timeout, cause)
	defer cancel()
	return interrupt.Await(ctx, execute)
}
