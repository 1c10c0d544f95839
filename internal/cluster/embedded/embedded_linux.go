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

const dirPrefix = "embedded-"

var available = sync.OnceValue(sandbox.Available)

// Available says why the embedded cluster cannot run here, and how to change that.
func Available() error { return available() }

// handle is the parent's end of a supervisor.
type handle struct {
	options cluster.Options
	dir     string
	info    cluster.Info
	config  *rest.Config

	process *exec.Cmd
	calls   *rpc.Client
	// ended is closed when the supervisor and all below it are gone.
	ended chan struct{}
	// reason is why, if the supervisor said. Read it only after ended.
	reason []byte
	close  func() error
}

// Start starts a cluster. It outlives ctx, but not this process, unless o.Keep is set.
func Start(ctx context.Context, o cluster.Options) (cluster.Cluster, error) {
	if err := Available(); err != nil {
		return nil, err
	}
	request := BootRequest{PullNever: o.PullNever}
	var err error
	if request.Cache, err = cache.WritableDir(); err != nil {
		_, _ = fmt.Fprintf(o.Notices, "Keeping nothing for the next run, since %v.\n", err)
		request.ReadOnlyCache = request.Cache
		if request.Cache, err = filepath.Abs(filepath.Join(o.Dir, "cache")); err != nil {
			return nil, err
		}
	}
	if request.Binaries, err = findPrograms(ctx, o, request); err != nil {
		return nil, err
	}
	h := &handle{options: o, ended: make(chan struct{})}
	h.close = sync.OnceValue(h.destroy)
	if o.Keep {
		h.close = sync.OnceValue(h.keep)
	}
	if h.dir, err = privateDir(o.Dir); err != nil {
		return nil, err
	}
	if err := h.spawn(); err != nil {
		return nil, errors.Join(err, os.RemoveAll(h.dir))
	}
	request.Dir = h.dir
	if err := h.boot(ctx, request); err != nil {
		return nil, errors.Join(err, h.destroy())
	}
	return h, nil
}

func findPrograms(ctx context.Context, o cluster.Options, r BootRequest) (string, error) {
	if o.BinaryDir == "" {
		version := cmp.Or(o.Version, cluster.DefaultVersion)
		if dir := binaries.CacheIn(r.ReadOnlyCache, o.Notices).Entry(version); r.ReadOnlyCache != "" && binaries.CheckDir(dir) == nil {
			return dir, nil
		}
		return binaries.CacheIn(r.Cache, o.Notices).Get(ctx, version)
	}
	if err := binaries.CheckDir(o.BinaryDir); err != nil {
		return "", err
	}
	return filepath.Abs(o.BinaryDir)
}

func privateDir(parent string) (string, error) {
	dir, err := os.MkdirTemp(parent, dirPrefix)
	if err != nil {
		return "", err
	}
	return filepath.Abs(dir)
}

func (h *handle) spawn() error {
	h.process = sandbox.Supervisor(supervisorName, h.dir)
	// Hidden in a struct, so that a kept cluster never holds our own standard error open.
	h.process.Stderr = struct{ io.Writer }{h.options.Debug}
	// Only we hold the other end of its standard input, which therefore ends however we do.
	requests, err := h.process.StdinPipe()
	if err != nil {
		return err
	}
	replies, err := h.process.StdoutPipe()
	if err != nil {
		return err
	}
	reason, theirs, err := os.Pipe()
	if err != nil {
		return err
	}
	h.process.ExtraFiles = []*os.File{theirs}
	if err := errors.Join(h.process.Start(), theirs.Close()); err != nil {
		return errors.Join(fmt.Errorf("start the embedded cluster: %w", err), reason.Close())
	}
	h.calls = rpc.NewClient(duplex{replies, requests})
	go func() {
		h.reason, _ = io.ReadAll(reason)
		_ = reason.Close()
		_ = h.process.Wait() // It never ends well.
		close(h.ended)
	}()
	return nil
}

func (h *handle) boot(ctx context.Context, request BootRequest) error {
	var reply BootReply
	if err := h.call(ctx, "Boot", request, &reply); err != nil {
		return fmt.Errorf("start the embedded cluster: %w", err)
	}
	if want := h.options.Version; want != "" && reply.Version != want && !strings.HasPrefix(reply.Version, want+".") {
		return fmt.Errorf("%s has Kubernetes %s, not %s", request.Binaries, reply.Version, want)
	}
	h.info = cluster.Info{Type: cluster.Embedded, Version: reply.Version, Simulates: true, Capabilities: record.Capabilities{Known: true, RoomyNodes: true, Disposable: true}}
	h.config = &rest.Config{Host: reply.Host, TLSClientConfig: reply.TLS}
	return nil
}

func (h *handle) call(ctx context.Context, method string, request, reply any) error {
	call := h.calls.Go("Supervisor."+method, request, reply, nil)
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-call.Done:
	}
	if _, answered := errors.AsType[rpc.ServerError](call.Error); call.Error != nil && !answered {
		return h.failure()
	}
	return call.Error
}

// failure says why the supervisor is gone.
func (h *handle) failure() error {
	_ = h.process.Process.Kill() // If only its pipes broke, it is of no more use.
	<-h.ended
	return fmt.Errorf("the embedded cluster stopped: %s", cmp.Or(string(h.reason), h.process.ProcessState.String()))
}

func (h *handle) Info() cluster.Info { return h.info }

func (h *handle) Config() *rest.Config { return rest.CopyConfig(h.config) }

func (h *handle) RunWorkloads(namespace string, images ...string) (undo func()) {
	// If the supervisor is gone, every request to the cluster says so.
	change := func(by int) {
		_ = h.call(context.Background(), "RunWorkloads", WorkloadsRequest{Namespace: namespace, Images: images, By: by}, &struct{}{})
	}
	change(+1)
	return sync.OnceFunc(func() { change(-1) })
}

func (h *handle) RefreshGarbageCollector(ctx context.Context) error {
	return h.call(ctx, "RefreshGarbageCollector", struct{}{}, &struct{}{})
}

func (h *handle) DiskFull(context.Context) bool {
	var disk syscall.Statfs_t
	return syscall.Statfs(h.dir, &disk) == nil && (disk.Bavail*uint64(disk.Bsize) < cluster.MinFreeBytes || disk.Files > 0 && disk.Ffree == 0)
}

func (h *handle) Close() error { return h.close() }

func (h *handle) destroy() error {
	_ = h.process.Process.Kill() // It may have ended by itself.
	<-h.ended
	_ = h.calls.Close()
	_, err := cache.RemovePartial() // It may have been unpacking an image.
	return errors.Join(err, os.RemoveAll(h.dir))
}

// duplex is a connection made of two pipes.
type duplex struct {
	io.ReadCloser
	io.WriteCloser
}

func (d duplex) Close() error { return errors.Join(d.WriteCloser.Close(), d.ReadCloser.Close()) }
