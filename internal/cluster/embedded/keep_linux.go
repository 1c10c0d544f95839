package embedded

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/lifecycle/lifecycle/internal/cluster/embedded/controlplane"
)

// stopPipeName is the file name of a named pipe through which a later process stops a kept cluster. A process ID would
// not do, since it may be reused for another process.
const stopPipeName = "stop"

// keep detaches this process from the cluster, which stays up, and tells the user how to reach it.
func (c *embeddedCluster) keep() error {
	kubeconfig := filepath.Join(c.dir, "kubeconfig")
	err := errors.Join(
		clientcmd.WriteToFile(controlplane.Kubeconfig(c.config), kubeconfig),
		c.call(context.Background(), "Keep", filepath.Join(c.dir, stopPipeName), &struct{}{}))
	if err != nil {
		return errors.Join(fmt.Errorf("keep the embedded cluster: %w", err), c.destroy())
	}
	const notice = "The embedded cluster is still up. Reach it with:\n  export KUBECONFIG=%q\nRemove it with: lifecycle clean\n"
	_, _ = fmt.Fprintf(c.options.Notices, notice, kubeconfig)
	return c.rpcClient.Close()
}

// Keep makes the supervisor outlive its parent. It creates a named pipe at path, and the supervisor exits
// when anything is written to that pipe.
func (s *supervisor) Keep(path string, _ *struct{}) error {
	if err := unix.Mkfifo(path, 0o600); err != nil {
		return err
	}
	pipe, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	s.stopPipe.Store(pipe)
	go func() {
		_, _ = pipe.Read(make([]byte, 1))
		s.stop(errors.New("it was removed"))
	}()
	return nil
}

// RemoveLeftover stops and removes the cluster that was started with dir as its Options.Dir, if there is one.
func RemoveLeftover(dir string) error {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), dirPrefix) {
			clusterDir := filepath.Join(dir, entry.Name())
			if err := stopKeptSupervisor(filepath.Join(clusterDir, stopPipeName)); err != nil {
				return fmt.Errorf("stop the embedded cluster in %s: %w", clusterDir, err)
			}
			err = errors.Join(err, os.RemoveAll(clusterDir))
		}
	}
	return err
}

// stopKeptSupervisor writes to the stop pipe at path, and waits until the supervisor has exited.
func stopKeptSupervisor(path string) error {
	pipe, err := unix.Open(path, unix.O_WRONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.ENXIO) {
		return nil // The cluster was never kept, or its supervisor has already exited.
	}
	if err != nil {
		return err
	}
	defer func() { _ = unix.Close(pipe) }()
	if _, err := unix.Write(pipe, []byte{0}); err != nil && !errors.Is(err, unix.EPIPE) {
		return err
	}
	// Poll reports an error event on the writing end of a pipe once its reader, the supervisor, has exited.
	for {
		n, err := unix.Poll([]unix.PollFd{{Fd: int32(pipe)}}, int((10 * time.Second).Milliseconds()))
		switch {
		case errors.Is(err, unix.EINTR):
			continue
		case err == nil && n == 0:
			return errors.New("it does not react")
		default:
			return err
		}
	}
}
