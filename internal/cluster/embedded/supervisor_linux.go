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

// supervisorName is the supervisor's os.Args[0]. Its one argument is the cluster's folder, which is there only to show
// in ps.
const supervisorName = "lifecycle-embedded-cluster"

// init takes over a process that was started as the supervisor, and never returns in it.
func init() {
	if len(os.Args) != 2 || os.Args[0] != supervisorName {
		return
	}
	// The reason for stopping goes to the parent through a pipe and not a file, because the
	// reason may be that the disk is full.
	reason := os.NewFile(3, "reason")
	_ = debug.SetCrashOutput(reason, debug.CrashOptions{}) // If this fails, a crash still shows on standard error.
	_, _ = fmt.Fprint(reason, supervise())
	os.Exit(1)
}

// supervise serves the parent's calls until the cluster must stop, and returns the reason. It need not clean up: when
// this process exits, the kernel ends every process and mount of the cluster.
func supervise() error {
	if err := sandbox.Enter(); err != nil {
		return err
	}
	// The heap is small and turns over fast, so with the default setting Go's garbage collector would run all the time.
	debug.SetGCPercent(300)
	// Once the parent of a kept cluster has exited, standard error is a broken pipe. Writing to it must not be fatal.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	s := &supervisor{}
	s.ctx, s.stop = context.WithCancelCause(context.Background())
	server := rpc.NewServer()
	if err := server.RegisterName("Supervisor", s); err != nil {
		return err
	}
	// Standard input is relayed so that end-of-file is noticed at once. ServeConn would first wait for the calls in progress.
	requests, relay := io.Pipe()
	go server.ServeConn(pipeConn{requests, os.Stdout})
	go func() {
		_, _ = io.Copy(relay, os.Stdin)
		if s.stopPipe.Load() == nil {
			s.stop(errors.New("the process that started it has ended"))
		}
	}()
	<-s.ctx.Done()
	return context.Cause(s.ctx)
}

// supervisor holds the state of the supervisor process. Its exported methods are the RPCs that the parent calls.
type supervisor struct {
	// ctx ends when the cluster must stop. stop ends it, with the reason as its cause.
	ctx  context.Context
	stop context.CancelCauseFunc
	// stopPipe is set by Keep. The reference keeps the pipe open for as long as this process lives.
	stopPipe atomic.Pointer[os.File]

	// Boot sets the following fields. The parent makes no other call before Boot has returned.
	dir    string
	images *images.Store
	nodes  *node.Nodes
	plane  *controlplane.Plane
}

// BootRequest asks the supervisor to start the cluster.
// It is exported only because net/rpc requires that, as are the other requests and replies.
type BootRequest struct {
	// Dir is the cluster's private folder.
	Dir string
	// Binaries is the folder with the Kubernetes programs.
	Binaries string
	// Cache is the folder to cache images in. It is the user's cache, or a temporary folder if that cannot be written.
	Cache string
	// ReadOnlyCache is the user's cache if that cannot be written, and otherwise empty.
	ReadOnlyCache string
	PullNever     bool
	FeatureGates  map[string]bool
}

// BootReply gives the cluster's Kubernetes version, and the address and credentials of its administrator.
type BootReply struct {
	Version, Host string
	TLS           rest.TLSClientConfig
}

// WorkloadsRequest carries a call of cluster.Cluster's RunWorkloads or RunControllers, or of its undo function.
type WorkloadsRequest struct {
	Namespace string
	Images    []string
	// Delta is +1 for the call, and -1 for its undo.
	Delta int
}

// Boot starts the control plane and the nodes, and returns when pods can be created.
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
		s.images.ReadOnlyDir = filepath.Join(r.ReadOnlyCache, cache.Images)
	}
	// Build the toolbox image, if it is not cached, while the API server starts. If that fails, pods that need it get the error.
	go func() { _, _ = s.images.Toolbox() }()
	s.plane, err = controlplane.Start(s.ctx, controlplane.Options{
		FeatureGates: r.FeatureGates,
		Binaries:     r.Binaries,
		Dir:          filepath.Join(memory, "control-plane"),
		HostPaths:    hostPaths,
		Audit:        auditWriter{file: audit, fail: s.stop},
		Fail:         s.stop,
	})
	if err != nil {
		return err
	}
	admin, err := s.plane.ClientConfig("kubernetes-admin", "system:masters")
	if err != nil {
		return err
	}
	version, err := serverVersion(admin)
	if err != nil {
		return err
	}
	s.nodes, err = node.Start(s.ctx, node.Options{
		Plane:     s.plane,
		Version:   version,
		Images:    s.images,
		PullNever: r.PullNever,
		Dir:       filepath.Join(memory, "pods"),
		LogDir:    filepath.Join(r.Dir, "logs"),
		HostPaths: hostPaths,
		Fail:      s.stop,
	})
	if err != nil {
		return err
	}
	*reply = BootReply{Version: version, Host: admin.Host, TLS: admin.TLSClientConfig}
	return s.plane.WaitForControllers(s.ctx)
}

// serverVersion returns the API server's Kubernetes version, without the leading "v".
func serverVersion(config *rest.Config) (string, error) {
	client, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return "", err
	}
	info, err := client.ServerVersion()
	if err != nil {
		return "", err
	}
	return strings.TrimPrefix(info.GitVersion, "v"), nil
}

// RunWorkloads is the supervisor's side of cluster.Cluster's RunWorkloads.
func (s *supervisor) RunWorkloads(r WorkloadsRequest, _ *struct{}) error {
	s.nodes.RunWorkloads(r.Namespace, r.Images, r.Delta)
	return nil
}

// RunControllers is the supervisor's side of cluster.Cluster's RunControllers.
func (s *supervisor) RunControllers(r WorkloadsRequest, _ *struct{}) error {
	s.nodes.RunControllers(r.Namespace, r.Delta)
	return nil
}

// MayHaveImage is the supervisor's side of cluster.Cluster's MayHaveImage.
func (s *supervisor) MayHaveImage(image string, mayHave *bool) error {
	*mayHave = s.nodes.MayHaveImage(image)
	return nil
}

// RefreshGarbageCollector is the supervisor's side of cluster.Cluster's RefreshGarbageCollector.
func (s *supervisor) RefreshGarbageCollector(_ struct{}, _ *struct{}) error {
	return s.plane.StartExtraGarbageCollector()
}
