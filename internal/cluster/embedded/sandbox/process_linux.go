package sandbox

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/sys/unix"
)

// Spec describes a container. The container can reach nothing that its Spec does not list.
type Spec struct {
	Command
	Root *Root
	// ReadOnly makes the root file system read-only.
	ReadOnly bool
	Mounts   []Mount
	Network  *Network
	// Stdout and Stderr get the process's output. Nil discards it. If they are
	// the same writer, the order of the lines is kept.
	Stdout, Stderr io.Writer
}

// Command is a program to run in a container. Its paths and IDs are those that the container sees.
type Command struct {
	Args, Env []string
	Dir       string
	// UID and GID are the only user and group that exist in the container. On the host, they are those of Owner.
	UID, GID int
}

// Process is the first process of a container's PID namespace. When it ends, the kernel ends the container's other
// processes.
type Process struct {
	cmd  *exec.Cmd
	done chan struct{}
}

// Start starts a program in a new container, and returns once the program itself is running.
func Start(s Spec) (*Process, error) {
	if len(s.Args) == 0 {
		return nil, errors.New("no command specified")
	}
	// An initRequest goes to the new process through this socket pair, and a StartError may come back.
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	parentEnd := os.NewFile(uintptr(pair[0]), "setup")
	childEnd := os.NewFile(uintptr(pair[1]), "setup")
	defer func() { _ = parentEnd.Close() }()

	cmd := initCommand(s, childEnd)
	err = s.Network.runInside(func() error {
		if err := unix.Unshare(unix.CLONE_NEWNS); err != nil {
			return fmt.Errorf("make a mount namespace: %w", err)
		}
		if err := mountAll(s); err != nil {
			return err
		}
		return cmd.Start()
	})
	_ = childEnd.Close()
	if err != nil {
		return nil, err
	}
	chownPipe(cmd.Process.Pid, unix.Stdout)
	chownPipe(cmd.Process.Pid, unix.Stderr)
	p := &Process{cmd: cmd, done: make(chan struct{})}
	go func() {
		_ = cmd.Wait() // ExitCode reports the result.
		close(p.done)
	}()

	if err := sendRequest(parentEnd, initRequest{Command: s.Command, Root: s.Root.path()}); err != nil {
		p.Signal(unix.SIGKILL)
		<-p.done
		return nil, err
	}
	return p, nil
}

// initCommand returns the command for a container's first process, which is this program in new namespaces.
func initCommand(s Spec, setup *os.File) *exec.Cmd {
	uid, gid := Owner()
	return &exec.Cmd{
		Path:       thisProgram,
		Args:       []string{containerInitName},
		Env:        []string{},
		Dir:        "/",
		Stdout:     s.Stdout,
		Stderr:     s.Stderr,
		ExtraFiles: []*os.File{setup},
		SysProcAttr: &syscall.SysProcAttr{
			Cloneflags:  unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWCGROUP,
			UidMappings: []syscall.SysProcIDMap{{ContainerID: s.UID, HostID: uid, Size: 1}},
			GidMappings: []syscall.SysProcIDMap{{ContainerID: s.GID, HostID: gid, Size: 1}},
			AmbientCaps: setupCapabilities,
			Setsid:      true,
		},
	}
}

// sendRequest tells a container's first process what to run, and waits until it has done so or failed.
// On success there is no reply: executing the program closes the other end of the socket.
func sendRequest(setup *os.File, request initRequest) error {
	sendErr := json.NewEncoder(setup).Encode(request)
	reply, _ := io.ReadAll(setup)
	if len(reply) == 0 {
		return sendErr
	}
	failure := &StartError{}
	if err := json.Unmarshal(reply, failure); err != nil {
		return fmt.Errorf("read why the container did not start: %w", err)
	}
	return failure
}

// chownPipe makes Owner the owner of the pipe behind a process's file descriptor. Without that, the process could not
// open /dev/stdout or /dev/stderr.
func chownPipe(pid, fd int) {
	path := fmt.Sprintf("/proc/%d/fd/%d", pid, fd)
	if info, err := os.Stat(path); err == nil && info.Mode()&os.ModeNamedPipe != 0 {
		uid, gid := Owner()
		_ = os.Chown(path, uid, gid) // If this fails, the process can still write to the descriptor.
	}
}

// Signal sends a signal to the process. It does nothing if the process has ended.
func (p *Process) Signal(s syscall.Signal) { _ = p.cmd.Process.Signal(s) }

// Done returns a channel that is closed when the process has ended and all its output is written.
func (p *Process) Done() <-chan struct{} { return p.done }

// ExitCode waits for the process to end, and returns its exit code. If a signal killed it, the code is 128 plus the
// signal's number, as in a shell.
func (p *Process) ExitCode() int {
	<-p.done
	if status, ok := p.cmd.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return 128 + int(status.Signal())
	}
	return p.cmd.ProcessState.ExitCode()
}
