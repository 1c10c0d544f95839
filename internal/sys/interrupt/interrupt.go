// Package interrupt turns signals into the end of a context, so that a run can
// clean up and report before it exits.
package interrupt

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"
)

// Signal is the cause of a context that a signal ended.
type Signal syscall.Signal

func (s Signal) Error() string { return "stopped by a signal: " + syscall.Signal(s).String() }

// Context returns a context that a signal ends. Until stop is called, further
// signals do nothing: timeout(1) and CI runners send two, and the second would
// leave a cluster behind.
func Context(parent context.Context) (ctx context.Context, stop func()) {
	ctx, cancel := context.WithCancelCause(parent)
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // as under nohup
		signal.Notify(signals, syscall.SIGHUP)
	}
	// With this, writing to a closed pipe is an error and not the end of the process.
	brokenPipes := make(chan os.Signal, 1)
	signal.Notify(brokenPipes, syscall.SIGPIPE)
	go func() {
		select {
		case received := <-signals:
			number, _ := received.(syscall.Signal)
			cancel(Signal(number))
		case <-ctx.Done():
		}
	}()
	return ctx, func() {
		signal.Stop(signals)
		signal.Stop(brokenPipes)
		cancel(nil)
	}
}

// ExitStatus returns the exit status for a context that has ended, as a shell
// gives it: 128 and the signal's number. Any other cause counts as Ctrl-C.
func ExitStatus(ctx context.Context) int {
	cause, ok := errors.AsType[Signal](context.Cause(ctx))
	if !ok {
		cause = Signal(syscall.SIGINT)
	}
	return 128 + int(cause)
}

// Await returns what read does, or the cause when ctx ends first. It is for work
// that takes no context and leaves nothing to clean up, such as reading standard input.
func Await[T any](ctx context.Context, read func() (T, error)) (T, error) {
	var (
		value, none T
		done        = make(chan error, 1)
	)
	go func() {
		var err error
		value, err = read()
		done <- err
	}()
	select {
	case err := <-done:
		return value, err
	case <-ctx.Done():
		return none, context.Cause(ctx)
	}
}
