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

// noRegistryScript keeps the node's containerd from reaching any registry.
//
//go:embed no-registry.sh
var noRegistryScript string

// abortTimeout limits the wait for kind to give up, so that Ctrl-C ends a run within ten seconds.
const abortTimeout = 7 * time.Second

// create has kind create the cluster from a node image. The caller must remove the node, even if create fails.
func (n node) create(ctx context.Context, image string, opts cluster.Options) error {
	var config v1alpha4.Cluster
	if err := yaml.UnmarshalStrict(hack.KindConfig, &config); err != nil {
		return fmt.Errorf("hack/kind-config.yaml: %w", err)
	}
	// The audit policy is copied into the node and not mounted, because an engine in a VM may not see our files.
	policyPath := config.Nodes[0].ExtraMounts[0].ContainerPath
	config.Nodes[0].ExtraMounts = nil
	config.FeatureGates = opts.FeatureGates

	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)

	// kind has no hook between starting the container and running kubeadm, but it logs each step before taking it. So every log
	// call tries to write the audit policy into the node. The first write that succeeds shows that the node is running, and
	// that log call then configures the node.
	configured := false
	logger := &stepLogger{out: opts.Debug, onStep: func() {
		if configured {
			return
		}
		if err := n.writeFile(ctx, policyPath, bytes.NewReader(hack.AuditPolicy)); err != nil {
			return
		}
		configured = true
		if err := n.configureStorage(ctx); err != nil {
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
		return withCommandOutput(err)
	case <-ctx.Done():
		return errors.Join(context.Cause(ctx), n.abortCreate(done))
	}
}

// abortCreate stops a creation that is in progress. kind takes no context, so abortCreate keeps trying to kill the
// node's container, which may not exist yet, until kind fails and sends its result to done.
func (n node) abortCreate(done <-chan error) error {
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

// errStillCreating means that kind did not stop within abortTimeout, so the node may still appear.
var errStillCreating = errors.New(`the container engine is still making the node; "lifecycle clean" removes it`)

// withCommandOutput appends the last lines of a failed command's output to an error from kind.
func withCommandOutput(err error) error {
	if failed := kindexec.RunErrorForError(err); failed != nil {
		return fmt.Errorf("%w\n%s", err, lastLines(string(failed.Output), 15))
	}
	return err
}

// stepLogger is a logger for kind. It writes kind's steps and warnings to out, calls onStep after each, and drops the
// verbose messages.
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
