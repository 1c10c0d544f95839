// Package kind runs a one-node kind cluster on Docker or Podman, with kind as a library.
package kind

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/lifecycle/lifecycle/internal/cluster"
	"github.com/lifecycle/lifecycle/pkg/record"
)

const (
	namePrefix    = "lifecycle-"
	startTimeout  = 6 * time.Minute
	removeTimeout = time.Minute
)

// kindCluster implements cluster.Cluster.
type kindCluster struct {
	node    node
	config  *rest.Config
	version string
	keep    bool
	notices io.Writer
	// close calls removeOrKeep once.
	close func() error
}

// Start creates the cluster and returns when pods, Services and the toolbox
// image are usable. It leaves nothing behind when it fails.
func (p Plan) Start(ctx context.Context, opts cluster.Options) (cluster.Cluster, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, startTimeout, fmt.Errorf("timed out after %s", startTimeout))
	defer cancel()

	c := &kindCluster{
		node:    node{Engine: p.Engine, Cluster: namePrefix + strings.ToLower(rand.Text()[:8]), dir: opts.Dir},
		notices: opts.Notices,
	}
	c.close = sync.OnceValue(c.removeOrKeep)
	if err := c.node.writeRecord(); err != nil {
		return nil, err
	}
	err := c.node.create(ctx, p.Image, opts)
	if err == nil {
		err = c.connectAndWait(ctx, opts.Version)
	}
	if err != nil {
		// A command that the context interrupted reports only that it was killed, so the context's cause is added.
		if cause := context.Cause(ctx); cause != nil && !errors.Is(err, cause) {
			err = fmt.Errorf("%w: %w", cause, err)
		}
		if !errors.Is(err, errStillCreating) {
			err = errors.Join(err, c.Close())
		}
		return nil, fmt.Errorf("starting kind on %s from %s: %w", p.Engine, p.Image, err)
	}
	// This is set last, so that a cluster which failed to start is never kept.
	c.keep = opts.Keep
	return c, nil
}

// connectAndWait connects to the new cluster, checks its version unless wantVersion is empty, loads the toolbox image,
// and waits until the cluster is usable.
func (c *kindCluster) connectAndWait(ctx context.Context, wantVersion string) (err error) {
	// BuildConfigFromFlags is avoided, because inside a pod it may fall back to the credentials of that pod's cluster.
	kubeconfig, err := clientcmd.LoadFromFile(c.node.kubeconfig())
	if err != nil {
		return err
	}
	if c.config, err = clientcmd.NewDefaultClientConfig(*kubeconfig, nil).ClientConfig(); err != nil {
		return err
	}
	c.config.QPS = -1
	client, err := kubernetes.NewForConfig(c.config)
	if err != nil {
		return err
	}
	nodeObject, err := client.CoreV1().Nodes().Get(ctx, c.node.container(), metav1.GetOptions{})
	if err != nil {
		return fmt.Errorf("reaching the API server, whose port the engine must publish on this machine's loopback: %w", err)
	}
	c.version = strings.TrimPrefix(nodeObject.Status.NodeInfo.KubeletVersion, "v")
	if wantVersion != "" && wantVersion != c.version {
		return fmt.Errorf("the image has Kubernetes %s, not %s", c.version, wantVersion)
	}

	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return c.loadToolbox(ctx, nodeObject.Status.NodeInfo.Architecture) })
	group.Go(func() error { return c.waitUntilUsable(ctx, client) })
	return group.Wait()
}

func (c *kindCluster) Info() cluster.Info {
	return cluster.Info{
		Type:         cluster.Kind,
		Version:      c.version,
		Capabilities: record.Capabilities{Known: true, ServiceNetwork: true, Disposable: true},
	}
}

func (c *kindCluster) Config() *rest.Config { return rest.CopyConfig(c.config) }

// RunWorkloads does nothing, because kind really runs every pod.
func (c *kindCluster) RunWorkloads(string, ...string) func() { return func() {} }

func (c *kindCluster) RunControllers(string) func() { return func() {} }

func (c *kindCluster) MayHaveImage(string) bool { return true }

func (*kindCluster) RefreshGarbageCollector(context.Context) error { return errors.ErrUnsupported }

// DiskFull implements cluster.Cluster. It runs stat in the node, because kind turns off the kubelet's eviction
// thresholds and so the node never reports DiskPressure.
func (c *kindCluster) DiskFull(ctx context.Context) bool {
	var out strings.Builder
	if err := c.node.exec(ctx, nil, &out, "stat", "--file-system", "--format", "%a %S %c %d", "/var"); err != nil {
		// The engine needs some free space itself to run a command.
		return isOutOfSpace(err)
	}
	var freeBlocks, blockSize, inodes, freeInodes uint64
	if _, err := fmt.Sscan(out.String(), &freeBlocks, &blockSize, &inodes, &freeInodes); err != nil {
		return false
	}
	outOfSpace := freeBlocks*blockSize < cluster.MinFreeBytes
	outOfInodes := inodes > 0 && freeInodes == 0
	return outOfSpace || outOfInodes
}

func (c *kindCluster) Close() error { return c.close() }

func (c *kindCluster) removeOrKeep() error {
	if c.keep {
		const notice = "The kind cluster %s is still up.\n  Reach it:  export KUBECONFIG='%s'\n  Remove it: lifecycle clean\n"
		_, err := fmt.Fprintf(c.notices, notice, c.node.Cluster, c.node.kubeconfig())
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), removeTimeout)
	defer cancel()
	return c.node.remove(ctx)
}
