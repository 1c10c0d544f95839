package embedded

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/rpc"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"

	"k8s.io/client-go/rest"

	"github.com/lifecycle/lifecycle/internal/cluster"
	"github.com/lifecycle/lifecycle/internal/cluster/cache"
	"github.com/lifecycle/lifecycle/internal/cluster/embedded/binaries"
	"github.com/lifecycle/lifecycle/internal/cluster/embedded/sandbox"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// dirPrefix is the prefix of the name of the cluster's folder inside Options.Dir.
const dirPrefix = "embedded-"

var available = sync.OnceValue(sandbox.Available)

// Available returns nil if the embedded cluster can run here. Otherwise its error says why not, and how to change that.
func Available() error { return available() }

// embeddedCluster implements cluster.Cluster in the parent process, through calls to the supervisor.
type embeddedCluster struct {
	options cluster.Options
	dir     string
	info    cluster.Info
	config  *rest.Config

	supervisor *exec.Cmd
	rpcClient  *rpc.Client
	// ended is closed when the supervisor and all its descendants have exited.
	ended chan struct{}
	// stopReason is the message in which the supervisor said why it exited, if it sent one. It is valid once ended is closed.
	stopReason []byte
	// close calls destroy, or keep if Options.Keep is set. Only its first call has an effect.
	close func() error
}

// Start starts an embedded cluster. ctx applies only to the startup. The cluster stops when Close is called or this process
// exits. With opts.Keep, Close instead detaches the cluster, which then outlives this process.
func Start(ctx context.Context, opts cluster.Options) (cluster.Cluster, error) {
	if err := Available(); err != nil {
		return nil, err
	}
	request, err := newBootRequest(ctx, opts)
	if err != nil {
		return nil, err
	}
	c := &embeddedCluster{options: opts, ended: make(chan struct{})}
	c.close = sync.OnceValue(c.destroy)
	if opts.Keep {
		c.close = sync.OnceValue(c.keep)
	}
	if c.dir, err = makePrivateDir(opts.Dir); err != nil {
		return nil, err
	}
	if err := c.startSupervisor(); err != nil {
		return nil, errors.Join(err, os.RemoveAll(c.dir))
	}
	request.Dir = c.dir
	if err := c.boot(ctx, request); err != nil {
		return nil, errors.Join(err, c.destroy())
	}
	return c, nil
}

// newBootRequest chooses the cache and finds the Kubernetes programs. It leaves the request's Dir empty.
func newBootRequest(ctx context.Context, opts cluster.Options) (BootRequest, error) {
	request := BootRequest{PullNever: opts.PullNever, FeatureGates: opts.FeatureGates}
	userCache, err := cache.WritableDir()
	request.Cache = userCache
	if err != nil {
		_, _ = fmt.Fprintf(opts.Notices, "Keeping nothing for the next run, since %v.\n", err)
		request.ReadOnlyCache = userCache
		if request.Cache, err = filepath.Abs(filepath.Join(opts.Dir, "cache")); err != nil {
			return BootRequest{}, err
		}
	}
	request.Binaries, err = findBinaries(ctx, opts, request)
	return request, err
}

// findBinaries returns the folder with the Kubernetes programs: the user's own, or one in the request's caches.
func findBinaries(ctx context.Context, opts cluster.Options, request BootRequest) (string, error) {
	if opts.BinaryDir != "" {
		if err := binaries.CheckDir(opts.BinaryDir); err != nil {
			return "", err
		}
		return filepath.Abs(opts.BinaryDir)
	}
	version := cmp.Or(opts.Version, cluster.DefaultVersion)
	if request.ReadOnlyCache != "" {
		dir := binaries.CacheIn(request.ReadOnlyCache, opts.Notices).Entry(version)
		if binaries.CheckDir(dir) == nil {
			return dir, nil
		}
	}
	return binaries.CacheIn(request.Cache, opts.Notices).Get(ctx, version)
}

func makePrivateDir(parent string) (string, error) {
	dir, err := os.MkdirTemp(parent, dirPrefix)
	if err != nil {
		return "", err
	}
	return filepath.Abs(dir)
}

// startSupervisor starts the supervisor process, and connects rpcClient to its standard input and output.
func (c *embeddedCluster) startSupervisor() error {
	c.supervisor = sandbox.Supervisor(supervisorName, c.dir)
	// The struct hides that the writer may be an *os.File, so exec uses a pipe.
	// Otherwise a kept cluster would hold this process's standard error open.
	c.supervisor.Stderr = struct{ io.Writer }{c.options.Debug}
	// Only this process holds the other end of the supervisor's standard input.
	// The supervisor therefore reads end-of-file however this process ends.
	requests, err := c.supervisor.StdinPipe()
	if err != nil {
		return err
	}
	replies, err := c.supervisor.StdoutPipe()
	if err != nil {
		return err
	}
	reasonPipe, childEnd, err := os.Pipe()
	if err != nil {
		return err
	}
	c.supervisor.ExtraFiles = []*os.File{childEnd}
	if err := errors.Join(c.supervisor.Start(), childEnd.Close()); err != nil {
		return errors.Join(fmt.Errorf("start the embedded cluster: %w", err), reasonPipe.Close())
	}
	c.rpcClient = rpc.NewClient(pipeConn{replies, requests})
	go func() {
		c.stopReason, _ = io.ReadAll(reasonPipe)
		_ = reasonPipe.Close()
		_ = c.supervisor.Wait() // The supervisor never exits with 0, so the error says nothing.
		close(c.ended)
	}()
	return nil
}

// boot has the supervisor start the control plane and the nodes, and waits until they are ready.
func (c *embeddedCluster) boot(ctx context.Context, request BootRequest) error {
	var reply BootReply
	if err := c.call(ctx, "Boot", request, &reply); err != nil {
		return fmt.Errorf("start the embedded cluster: %w", err)
	}
	want := c.options.Version
	isWanted := want == "" || reply.Version == want || strings.HasPrefix(reply.Version, want+".")
	if !isWanted {
		return fmt.Errorf("%s has Kubernetes %s, not %s", request.Binaries, reply.Version, want)
	}
	c.info = cluster.Info{
		Type:         cluster.Embedded,
		Version:      reply.Version,
		Simulates:    true,
		Capabilities: record.Capabilities{Known: true, RoomyNodes: true, Disposable: true, CallsRealPods: true},
	}
	c.config = &rest.Config{Host: reply.Host, TLSClientConfig: reply.TLS}
	return nil
}

// call calls a method of the supervisor, and waits for the reply or the end of ctx.
func (c *embeddedCluster) call(ctx context.Context, method string, request, reply any) error {
	call := c.rpcClient.Go("Supervisor."+method, request, reply, nil)
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-call.Done:
	}
	// Any error that the method itself did not return means that the connection is broken.
	_, fromMethod := errors.AsType[rpc.ServerError](call.Error)
	if call.Error != nil && !fromMethod {
		return c.stoppedError()
	}
	return call.Error
}

// stoppedError makes sure that the supervisor has exited, and returns an error that says why it did.
func (c *embeddedCluster) stoppedError() error {
	_ = c.supervisor.Process.Kill() // It may still be running, with broken pipes.
	<-c.ended
	return fmt.Errorf("the embedded cluster stopped: %s", cmp.Or(string(c.stopReason), c.supervisor.ProcessState.String()))
}

func (c *embeddedCluster) Info() cluster.Info { return c.info }

func (c *embeddedCluster) Config() *rest.Config { return rest.CopyConfig(c.config) }

func (c *embeddedCluster) RunWorkloads(namespace string, images ...string) (undo func()) {
	return c.requestRun("RunWorkloads", WorkloadsRequest{Namespace: namespace, Images: images})
}

func (c *embeddedCluster) RunControllers(namespace string) (undo func()) {
	return c.requestRun("RunControllers", WorkloadsRequest{Namespace: namespace})
}

// requestRun sends a request to run pods to a method of the supervisor, and returns the function that takes it back.
func (c *embeddedCluster) requestRun(method string, request WorkloadsRequest) (undo func()) {
	change := func(delta int) {
		request.Delta = delta
		// The call fails only if the supervisor is gone, and then every request to the cluster reports that.
		_ = c.call(context.Background(), method, request, &struct{}{})
	}
	change(+1)
	return sync.OnceFunc(func() { change(-1) })
}

func (c *embeddedCluster) MayHaveImage(image string) bool {
	var mayHave bool
	err := c.call(context.Background(), "MayHaveImage", image, &mayHave)
	return mayHave || err != nil
}

func (c *embeddedCluster) RefreshGarbageCollector(ctx context.Context) error {
	return c.call(ctx, "RefreshGarbageCollector", struct{}{}, &struct{}{})
}

func (c *embeddedCluster) DiskFull(context.Context) bool {
	var disk syscall.Statfs_t
	if err := syscall.Statfs(c.dir, &disk); err != nil {
		return false
	}
	outOfSpace := disk.Bavail*uint64(disk.Bsize) < cluster.MinFreeBytes
	outOfInodes := disk.Files > 0 && disk.Ffree == 0
	return outOfSpace || outOfInodes
}

func (c *embeddedCluster) Close() error { return c.close() }

// destroy kills the supervisor, and with it the whole cluster, and removes the cluster's folder.
func (c *embeddedCluster) destroy() error {
	_ = c.supervisor.Process.Kill() // It may have ended by itself.
	<-c.ended
	_ = c.rpcClient.Close()
	_, err := cache.RemovePartial() // The supervisor may have been unpacking an image.
	return errors.Join(err, os.RemoveAll(c.dir))
}

// pipeConn joins two pipes into one connection for net/rpc.
type pipeConn struct {
	io.ReadCloser
	io.WriteCloser
}

func (d pipeConn) Close() error { return errors.Join(d.WriteCloser.Close(), d.ReadCloser.Close()) }
