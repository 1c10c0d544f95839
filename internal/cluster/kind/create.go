package kind

import (
	"bytes"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"sigs.k8s.io/kind/pkg/apis/config/v1alpha4"
	kindcluster "sigs.k8s.io/kind/pkg/cluster"
	kindexec "sigs.k8s.io/kind/pkg/exec"
	kindlog "sigs.k8s.io/kind/pkg/log"
	"sigs.k8s.io/yaml"

	"github.com/lifecycle/lifecycle/hack"
	"github.com/lifecycle/lifecycle/internal/cluster"
)

//go:embed no-registry.sh
var noRegistryScript string

// abortTimeout bounds the wait for kind to give up, so that Ctrl-C ends a run within ten seconds.
const abortTimeout = 7 * time.Second

// create runs kind. Whatever the result, the caller must remove the node.
func (n node) create(ctx context.Context, image string, opts cluster.Options) error {
	var config v1alpha4.Cluster
	if err := yaml.UnmarshalStrict(hack.KindConfig, &config); err != nil {
		return fmt.Errorf("hack/kind-config.yaml: %w", err)
	}
	policyPath := config.Nodes[0].ExtraMounts[0].ContainerPath
	config.Nodes[0].ExtraMounts = nil

	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)

	// kind has no hook between starting the container and running kubeadm, but it
	// logs each step before taking it. So the node is set up from within the first
	// log call that finds it running.
	setUp := false
	logger := &stepLogger{out: opts.Debug, onStep: func() {
		if setUp || n.writeFile(ctx, policyPath, bytes.NewReader(hack.AuditPolicy)) != nil {
			return
		}
		setUp = true
		if err := n.shareStorage(ctx); err != nil {
			cancel(fmt.Errorf("configuring the node's storage: %w", err))
		}
		if opts.PullNever {
			if err := n.exec(ctx, nil, nil, "sh", "-c", noRegistryScript); err != nil {
				cancel(fmt.Errorf("cutting the node off from registries: %w", err))
			}
		}
	}}

	done := make(chan error, 1)
	go func() {
		done <- n.Engine.provider(kindcluster.ProviderWithLogger(logger)).Create(n.Cluster,
			kindcluster.CreateWithV1Alpha4Config(&config),
			kindcluster.CreateWithNodeImage(image),
			kindcluster.CreateWithKubeconfigPath(n.kubeconfig()),
			kindcluster.CreateWithRetain(true))
	}()
	select {
	case err := <-done:
		return withOutput(err)
	case <-ctx.Done():
		return errors.Join(context.Cause(ctx), n.abort(done))
	}
}

// abort makes kind, which takes no context, fail: it kills the node as soon as there is one.
func (n node) abort(done <-chan error) error {
	ctx, cancel := context.WithTimeout(context.Background(), abortTimeout)
	defer cancel()
	for {
		_ = n.Engine.run(ctx, nil, nil, "kill", n.container())
		select {
		case <-done:
			return nil
		case <-ctx.Done():
			return errStillCreating
		case <-time.After(100 * time.Millisecond):
		}
	}
}

var errStillCreating = errors.New(`the container engine is still making the node; "lifecycle clean" removes it`)

// withOutput adds to an error of kind's the end of what the failed command printed.
func withOutput(err error) error {
	if failed := kindexec.RunErrorForError(err); failed != nil {
		return fmt.Errorf("%w\n%s", err, lastLines(string(failed.Output), 15))
	}
	return err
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
