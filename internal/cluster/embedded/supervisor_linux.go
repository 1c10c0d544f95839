package embedded

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/rpc"
	"os"
	"os/signal"
	"path/filepath"
	"runtime/debug"
	"strings"
	"sync/atomic"
	"syscall"

	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"

	"github.com/lifecycle/lifecycle/internal/cluster/cache"
	"github.com/lifecycle/lifecycle/internal/cluster/embedded/binaries"
	"github.com/lifecycle/lifecycle/internal/cluster/embedded/controlplane"
	"github.com/lifecycle/lifecycle/internal/cluster/embedded/images"
	"github.com/lifecycle/lifecycle/internal/cluster/embedded/node"
	"github.com/lifecycle/lifecycle/internal/cluster/embedded/sandbox"
)

// supervisorName is followed by the cluster's folder, for whoever lists processes.
const supervisorName = "lifecycle-embedded-cluster"

func init() {
	if len(os.Args) != 2 || os.Args[0] != supervisorName {
		return
	}
	// The reason goes through a pipe, because it may be that the disk is full.
	reason := os.NewFile(3, "reason")
	_ = debug.SetCrashOutput(reason, debug.CrashOptions{}) // A crash is on standard error too.
	_, _ = fmt.Fprint(reason, supervise())
	os.Exit(1)
}

// supervise answers the parent until there is a reason to stop. Nothing needs
// winding up: the kernel ends every process and mount of the cluster with this one.
func supervise() error {
	if err := sandbox.Enter(); err != nil {
		return err
	}
	// The heap is small and turns over fast, so the default collects all the time.
	debug.SetGCPercent(300)
	// A kept cluster's standard error leads nowhere, which must not be fatal.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	s := &supervisor{}
	s.ctx, s.stop = context.WithCancelCause(context.Background())
	server := rpc.NewServer()
	if err := server.RegisterName("Supervisor", s); err != nil {
		return err
	}
	// The server would sit on the end of its input until the calls under way are done.
	requests, relay := io.Pipe()
	go server.ServeConn(duplex{requests, os.Stdout})
	go func() {
		_, _ = io.Copy(relay, os.Stdin)
		if s.kept.Load() == nil {
			s.stop(errors.New("the process that started it has ended"))
		}
	}()
	<-s.ctx.Done()
	return context.Cause(s.ctx)
}

// supervisor's exported methods are the calls that the parent makes.
type supervisor struct {
	ctx  context.Context
	stop context.CancelCauseFunc
	// kept holds the stop pipe open for as long as this process lives.
	kept atomic.Pointer[os.File]

	// Boot sets these, and returns before any other call.
	dir    string
	images *images.Store
	nodes  *node.Nodes
	plane  *controlplane.Plane
}

// BootRequest is exported for net/rpc only, as are the other requests and replies.
type BootRequest struct {
	Dir, Binaries, Cache string
	// ReadOnlyCache is the user's, if Cache stands in for it.
	ReadOnlyCache string
	PullNever     bool
}

// BootReply says how to reach the cluster as its administrator.
type BootReply struct {
	Version, Host string
	TLS           rest.TLSClientConfig
}

// WorkloadsRequest changes the number of callers who want a namespace's workloads run.
type WorkloadsRequest struct {
	Namespace string
	Images    []string
	By        int
}

func (s *supervisor) Boot(r BootRequest, reply *BootReply) error {
	memory := filepath.Join(r.Dir, "memory")
	hostPaths := filepath.Join(memory, "host")
	if err := errors.Join(sandbox.MountMemory(memory), sandbox.MakeDir(hostPaths)); err != nil {
		return err
	}
	audit, err := os.Create(filepath.Join(r.Dir, auditFile))
	if err != nil {
		return err
	}
	s.dir = r.Dir
	s.images = images.NewStore(s.ctx, filepath.Join(r.Cache, cache.Images), filepath.Join(r.Binaries, binaries.Kubectl))
	if r.ReadOnlyCache != "" {
		s.images.ReadOnly = filepath.Join(r.ReadOnlyCache, cache.Images)
	}
	// The first run builds the toolbox while the API server starts. A failure shows in the pods that need it.
	go func() { _, _ = s.images.Toolbox() }()
	plane, err := controlplane.Start(s.ctx, controlplane.Options{
		Binaries: r.Binaries, Dir: filepath.Join(memory, "control-plane"), HostPaths: hostPaths,
		Audit: auditWriter{file: audit, fail: s.stop}, Fail: s.stop,
	})
	if err != nil {
		return err
	}
	s.plane = plane
	admin, err := plane.Client("kubernetes-admin", "system:masters")
	if err != nil {
		return err
	}
	client, err := discovery.NewDiscoveryClientForConfig(admin)
	if err != nil {
		return err
	}
	served, err := client.ServerVersion()
	if err != nil {
		return err
	}
	version := strings.TrimPrefix(served.GitVersion, "v")
	s.nodes, err = node.Start(s.ctx, node.Options{
		Plane: plane, Version: version, Images: s.images, PullNever: r.PullNever,
		Dir: filepath.Join(memory, "pods"), LogDir: filepath.Join(r.Dir, "logs"), HostPaths: hostPaths, Fail: s.stop,
	})
	if err != nil {
		return err
	}
	*reply = BootReply{Version: version, Host: admin.Host, TLS: admin.TLSClientConfig}
	return plane.WaitForControllers(s.ctx)
}

func (s *supervisor) RunWorkloads(r WorkloadsRequest, _ *struct{}) error {
	s.nodes.RunWorkloads(r.Namespace, r.Images, r.By)
	return nil
}

func (s *supervisor) RefreshGarbageCollector(_ struct{}, _ *struct{}) error {
	return s.plane.StartCollector()
}
