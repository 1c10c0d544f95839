package kind

import (
	"context"
	"fmt"
	"io"
	"strings"
	"sync"

	"sigs.k8s.io/kind/pkg/cluster/nodes"
	kindexec "sigs.k8s.io/kind/pkg/exec"
	kindlog "sigs.k8s.io/kind/pkg/log"
)

// withOutput adds to an error of kind's the end of what the failed command printed.
func withOutput(err error) error {
	if failed := kindexec.RunErrorForError(err); failed != nil {
		return fmt.Errorf("%w\n%s", err, lastLines(string(failed.Output), 15))
	}
	return err
}

// contextNode gives a context to those of kind's functions that take none.
type contextNode struct {
	nodes.Node
	ctx context.Context
}

func (n contextNode) Command(name string, args ...string) kindexec.Cmd {
	return n.CommandContext(n.ctx, name, args...)
}

// stepLogger passes kind's steps and warnings on, and drops its tracing.
type stepLogger struct {
	mu     sync.Mutex
	out    io.Writer
	onStep func()
}

func (l *stepLogger) Info(message string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	_, _ = fmt.Fprintf(l.out, "kind: %s\n", strings.TrimSpace(message))
	l.onStep()
}

func (l *stepLogger) Infof(format string, args ...any)  { l.Info(fmt.Sprintf(format, args...)) }
func (l *stepLogger) Warn(message string)               { l.Info(message) }
func (l *stepLogger) Warnf(format string, args ...any)  { l.Infof(format, args...) }
func (l *stepLogger) Error(message string)              { l.Info(message) }
func (l *stepLogger) Errorf(format string, args ...any) { l.Infof(format, args...) }
func (l *stepLogger) Enabled() bool                     { return true }

func (l *stepLogger) V(level kindlog.Level) kindlog.InfoLogger {
	if level > 0 {
		return kindlog.NoopInfoLogger{}
	}
	return l
}
