package interrupt_test

import (
	"context"
	"errors"
	"io"
	"testing"

	"github.com/lifecycle/lifecycle/internal/sys/interrupt"
)

func TestAnotherCauseCountsAsCtrlC(t *testing.T) {
	parent, cancel := context.WithCancel(t.Context())
	ctx, stop := interrupt.Context(parent)
	defer stop()
	cancel()
	if got := interrupt.ExitStatus(ctx); ctx.Err() == nil || got != 130 {
		t.Errorf("status %d, error %v", got, ctx.Err())
	}
}

func TestAwait(t *testing.T) {
	if got, err := interrupt.Await(t.Context(), func() (int, error) { return 7, io.EOF }); got != 7 || !errors.Is(err, io.EOF) {
		t.Errorf("a read that ends gives %d, %v", got, err)
	}
	ctx, cancel := context.WithCancelCause(t.Context())
	got, err := interrupt.Await(ctx, func() (int, error) {
		cancel(io.ErrClosedPipe)
		<-t.Context().Done()
		return 7, nil
	})
	if got != 0 || !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("a read that blocks gives %d, %v", got, err)
	}
}
