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

// Spec is all that a sandboxed process gets.
type Spec struct {
	Command
	Root     *Root
	ReadOnly bool
	Mounts   []Mount
	Network  *Network
	// Stdout and Stderr get the process's output; nil discards it. If they are
	// the same writer, the order of the lines is kept.
	Stdout, Stderr io.Writer
}

// Command is a program as it is known inside the sandbox.
type Command struct {
	Args, Env []string
	Dir       string
	// UID and GID are the only IDs in the sandbox. Both stand for Owner.
	UID, GID int
}

// Process is the first process of a sandbox's PID namespace. The others end with it.
type Process struct {
	cmd  *exec.Cmd
	done chan struct{}
}

// Start returns once the program itself is running.
func Start(s Spec) (*Process, error) {
	if len(s.Args) == 0 {
		return nil, errors.New("no command specified")
	}
	// The request goes in and any error comes out through this pair.
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	ours, theirs := os.NewFile(uintptr(pair[0]), "setup"), os.NewFile(uintptr(pair[1]), "setup")
	defer func() { _ = ours.Close() }()

	uid, gid := Owner()
	cmd := &exec.Cmd{
		Path: self, Args: []string{initName}, Env: []string{}, Dir: "/",
		Stdout: s.Stdout, Stderr: s.Stderr, ExtraFiles: []*os.File{theirs},
		SysProcAttr: &syscall.SysProcAttr{
			Cloneflags:  unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWCGROUP,
			UidMappings: []syscall.SysProcIDMap{{ContainerID: s.UID, HostID: uid, Size: 1}},
			GidMappings: []syscall.SysProcIDMap{{ContainerID: s.GID, HostID: gid, Size: 1}},
			AmbientCaps: capabilities,
			Setsid:      true,
		},
	}
	err = s.Network.inside(func() error {
		if err := unix.Unshare(unix.CLONE_NEWNS); err != nil {
			return fmt.Errorf("make a mount namespace: %w", err)
		}
		if err := assemble(s); err != nil {
			return err
		}
		return cmd.Start()
	})
	_ = theirs.Close()
	if err != nil {
		return nil, err
	}
	for _, fd := range []int{1, 2} {
		givePipe(cmd.Process.Pid, fd)
	}
	p := &Process{cmd: cmd, done: make(chan struct{})}
	go func() {
		_ = cmd.Wait() // ExitCode reports it.
		close(p.done)
	}()

	err = json.NewEncoder(ours).Encode(request{Command: s.Command, Root: s.Root.path()})
	if failure, _ := io.ReadAll(ours); len(failure) > 0 {
		err = errors.New(string(failure))
	}
	if err != nil {
		p.Signal(unix.SIGKILL)
		<-p.done
		return nil, err
	}
	return p, nil
}

// givePipe lets a process open /dev/stdout again, which takes owning the pipe behind it.
func givePipe(pid, fd int) {
	path := fmt.Sprintf("/proc/%d/fd/%d", pid, fd)
	if info, err := os.Stat(path); err == nil && info.Mode()&os.ModeNamedPipe != 0 {
		uid, gid := Owner()
		_ = os.Chown(path, uid, gid) // Writing to the descriptor works without.
	}
}

// Signal does nothing to a process that has ended.
func (p *Process) Signal(s syscall.Signal) { _ = p.cmd.Process.Signal(s) }

// Done is closed when the process has ended and all its output is written.
func (p *Process) Done() <-chan struct{} { return p.done }

// ExitCode waits for the process. As in a shell, a fatal signal gives 128 plus its number.
func (p *Process) ExitCode() int {
	<-p.done
	if status, ok := p.cmd.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return 128 + int(status.Signal())
	}
	return p.cmd.ProcessState.ExitCode()
}
