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

// stopFile is a named pipe that a kept supervisor reads. Unlike a process ID,
// it cannot come to mean another process.
const stopFile = "stop"

func (h *handle) keep() error {
	kubeconfig := filepath.Join(h.dir, "kubeconfig")
	err := errors.Join(
		clientcmd.WriteToFile(controlplane.Kubeconfig(h.config), kubeconfig),
		h.call(context.Background(), "Keep", filepath.Join(h.dir, stopFile), &struct{}{}))
	if err != nil {
		return errors.Join(fmt.Errorf("keep the embedded cluster: %w", err), h.destroy())
	}
	_, _ = fmt.Fprintf(h.options.Notices, "The embedded cluster is still up. Reach it with:\n  export KUBECONFIG=%q\nRemove it with: lifecycle clean\n", kubeconfig)
	return h.calls.Close()
}

// Keep has the supervisor outlive its parent, until something is written to the pipe at path.
func (s *supervisor) Keep(path string, _ *struct{}) error {
	if err := unix.Mkfifo(path, 0o600); err != nil {
		return err
	}
	pipe, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	s.kept.Store(pipe)
	go func() {
		_, _ = pipe.Read(make([]byte, 1))
		s.stop(errors.New("it was removed"))
	}()
	return nil
}

// RemoveLeftover ends and removes the kept cluster, if any, whose Options.Dir was dir.
func RemoveLeftover(dir string) error {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), dirPrefix) {
			own := filepath.Join(dir, entry.Name())
			if err := stopKept(filepath.Join(own, stopFile)); err != nil {
				return fmt.Errorf("stop the embedded cluster in %s: %w", own, err)
			}
			err = errors.Join(err, os.RemoveAll(own))
		}
	}
	return err
}

func stopKept(path string) error {
	pipe, err := unix.Open(path, unix.O_WRONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.ENXIO) {
		return nil // never kept, or nobody reads any more
	} else if err != nil {
		return err
	}
	defer func() { _ = unix.Close(pipe) }()
	if _, err := unix.Write(pipe, []byte{0}); err != nil && !errors.Is(err, unix.EPIPE) {
		return err
	}
	// A pipe reports an error to its writer once the reader is gone.
	for {
		n, err := unix.Poll([]unix.PollFd{{Fd: int32(pipe)}}, int((10 * time.Second).Milliseconds()))
		switch {
		case errors.Is(err, unix.EINTR):
		case err == nil && n == 0:
			return errors.New("it does not react")
		default:
			return err
		}
	}
}
