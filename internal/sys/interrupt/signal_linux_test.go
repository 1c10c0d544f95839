package interrupt_test

import (
	"os"
	"os/signal"
	"runtime"
	"syscall"
	"testing"

	"github.com/lifecycle/lifecycle/internal/sys/interrupt"
)

// raise signals this thread, so that the signal is handled before it returns.
func raise(t *testing.T, s syscall.Signal) {
	t.Helper()
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := syscall.Tgkill(os.Getpid(), syscall.Gettid(), s); err != nil {
		t.Fatal(err)
	}
}

func TestTheFirstSignalGivesTheStatus(t *testing.T) {
	// This undoes nohup, if the tests run under it.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP)
	for first, want := range map[syscall.Signal]int{syscall.SIGHUP: 129, syscall.SIGINT: 130, syscall.SIGTERM: 143} {
		ctx, stop := interrupt.Context(t.Context())
		raise(t, syscall.SIGPIPE)
		raise(t, first)
		<-ctx.Done()
		raise(t, syscall.SIGTERM) // it must not end this process
		stop()
		if got := interrupt.ExitStatus(ctx); got != want {
			t.Errorf("%v: status %d, want %d", first, got, want)
		}
	}
}

func TestHangUpIsIgnoredUnderNohup(t *testing.T) {
	signal.Ignore(syscall.SIGHUP)
	ctx, stop := interrupt.Context(t.Context())
	defer stop()
	raise(t, syscall.SIGHUP)
	raise(t, syscall.SIGTERM)
	<-ctx.Done()
	if got := interrupt.ExitStatus(ctx); got != 143 {
		t.Errorf("status %d, want 143", got)
	}
}
