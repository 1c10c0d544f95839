package sandbox

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// containerInitName is os.Args[0] of a container's first process, until that executes the container's program.
const containerInitName = "lifecycle-container-init"

// containerCapabilities are the capabilities that a container keeps if it runs as root. They have an effect only on
// files and processes that belong to Owner.
var containerCapabilities = []uintptr{
	unix.CAP_CHOWN, unix.CAP_DAC_OVERRIDE, unix.CAP_FOWNER, unix.CAP_FSETID,
	unix.CAP_KILL, unix.CAP_SETGID, unix.CAP_SETUID,
}

// initRequest is what Start sends to a container's first process, as JSON.
type initRequest struct {
	Command
	// Root is the path of the container's root file system, as the supervisor sees it.
	Root string
}

// StartError says why a container could not start its program. The container's first process sends it to Start, as JSON.
type StartError struct {
	Message string
	// ProgramNotFound is true if the sandbox was set up, but the program is missing from it or is not executable.
	ProgramNotFound bool
}

func (e *StartError) Error() string { return e.Message }

// setupFD is the file descriptor of the socket on which a container's first process talks to Start.
const setupFD = 3

// init takes over a process that Start has started: it enters the container and executes its program.
// Doing this in init makes it work in every program that imports this package, including test binaries.
// During init the goroutine also stays on one thread, which is needed because capabilities belong to a thread.
func init() {
	if len(os.Args) == 0 || os.Args[0] != containerInitName {
		return
	}
	setup := os.NewFile(setupFD, "setup")
	unix.CloseOnExec(setupFD)
	var r initRequest
	err := json.NewDecoder(setup).Decode(&r)
	if err == nil {
		err = r.execProgram()
	}
	_, notFound := errors.AsType[*exec.Error](err)
	_ = json.NewEncoder(setup).Encode(StartError{Message: err.Error(), ProgramNotFound: notFound})
	os.Exit(128)
}

// execProgram confines this process and replaces it with the container's program. It returns only if that fails.
func (r initRequest) execProgram() error {
	if err := r.enterRoot(); err != nil {
		return fmt.Errorf("enter the container's root: %w", err)
	}
	if err := r.dropPrivileges(); err != nil {
		return fmt.Errorf("drop privileges: %w", err)
	}
	if err := os.Chdir("/" + r.Dir); err != nil {
		return err
	}
	for _, pair := range r.Env {
		if path, ok := strings.CutPrefix(pair, "PATH="); ok {
			if err := os.Setenv("PATH", path); err != nil {
				return err
			}
		}
	}
	program, err := exec.LookPath(r.Args[0])
	if err != nil && !errors.Is(err, exec.ErrDot) {
		return err
	}
	if err := installSeccompFilter(); err != nil {
		return fmt.Errorf("install a seccomp filter: %w", err)
	}
	return fmt.Errorf("exec %s: %w", program, syscall.Exec(program, r.Args, r.Env))
}

// enterRoot makes the container's root file system the root directory, and detaches the host's.
func (r initRequest) enterRoot() error {
	// The kernel refuses to pivot to a mount that came from a more privileged namespace, so the root is bound onto itself.
	if err := unix.Mount(r.Root, r.Root, "", unix.MS_BIND|unix.MS_REC, ""); err != nil {
		return err
	}
	if err := os.Chdir(r.Root); err != nil {
		return err
	}
	if err := unix.PivotRoot(".", "."); err != nil {
		return err
	}
	// /proc is mounted after the pivot, so that a symbolic link at /proc cannot lead outside the container.
	// It is mounted before the old root is detached, because the kernel allows it only while another /proc is visible.
	if err := unix.Mount("proc", "/proc", "proc", unix.MS_RDONLY|unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, ""); err != nil {
		return fmt.Errorf("mount /proc: %w", err)
	}
	if err := unix.Unmount(".", unix.MNT_DETACH); err != nil {
		return err
	}
	// These files show parts of the host that no namespace hides.
	for _, name := range []string{"keys", "key-users", "kcore", "timer_list", "sched_debug", "latency_stats", "cmdline"} {
		if err := unix.Mount("/dev/null", "/proc/"+name, "", unix.MS_BIND, ""); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("hide /proc/%s: %w", name, err)
		}
	}
	return nil
}

// dropPrivileges switches to the container's user. It gives up all capabilities for good, except that root keeps
// containerCapabilities.
func (r initRequest) dropPrivileges() error {
	for c := uintptr(0); ; c++ {
		if slices.Contains(containerCapabilities, c) {
			continue
		}
		err := unix.Prctl(unix.PR_CAPBSET_DROP, c, 0, 0, 0)
		if errors.Is(err, unix.EINVAL) {
			break // This number is past the kernel's last capability.
		}
		if err != nil {
			return err
		}
	}
	if err := errors.Join(syscall.Setresgid(r.GID, r.GID, r.GID), syscall.Setresuid(r.UID, r.UID, r.UID)); err != nil {
		return err
	}
	// The inheritable set stays empty, which makes the kernel empty the ambient set too.
	var sets [2]unix.CapUserData
	if r.UID == 0 {
		for _, c := range containerCapabilities {
			sets[0].Permitted |= 1 << c
		}
		sets[0].Effective = sets[0].Permitted
	}
	if err := unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &sets[0]); err != nil {
		return err
	}
	return unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
}
