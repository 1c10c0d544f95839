// Package interrupt cancels a context when the process gets a signal, so that a
// run can clean up and write its report before it exits.
package interrupt

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"
)

// Signal is the error that context.Cause returns for a context that a signal cancelled.
type Signal syscall.Signal

func (s Signal) Error() string { return "stopped by a signal: " + syscall.Signal(s).String() }

// Context returns a context that SIGINT, SIGTERM or SIGHUP cancels. Until stop is called,
// further signals are ignored: timeout(1) and CI runners send two, and exiting on the
// second would leave a cluster behind.
func Context(parent context.Context) (ctx context.Context, stop func()) {
	ctx, cancel := context.WithCancelCause(parent)
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM)
	// Under nohup, SIGHUP is ignored and must stay so.
	if !signal.Ignored(syscall.SIGHUP) {
		signal.Notify(signals, syscall.SIGHUP)
	}
	// While SIGPIPE is caught, a write to a closed pipe returns an error instead of ending the process.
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

// ExitStatus returns the exit status for a cancelled context: 128 plus the signal's
// number, as in a shell. If no signal cancelled it, the status is that of SIGINT.
func ExitStatus(ctx context.Context) int {
	cause, ok := errors.AsType[Signal](context.Cause(ctx))
	if !ok {
		cause = Signal(syscall.SIGINT)
	}
	return 128 + int(cause)
}

// Await returns the result of work, or the context's cause if ctx is cancelled first. In that case work keeps
// running. Await is for calls that take no context and need no cleanup, such as reading standard input.
func Await[T any](ctx context.Context, work func() (T, error)) (T, error) {
	var value T
	done := make(chan error, 1)
	go func() {
		var err error
		value, err = work()
		done <- err
	}()
	select {
	case err := <-done:
		return value, err
	case <-ctx.Done():
		var zero T
		return zero, context.Cause(ctx)
	}
}
