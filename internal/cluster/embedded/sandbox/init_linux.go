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

const initName = "lifecycle-container-init"

// containerCapabilities are what a container's root keeps. They reach only what Owner owns.
var containerCapabilities = []uintptr{
	unix.CAP_CHOWN, unix.CAP_DAC_OVERRIDE, unix.CAP_FOWNER, unix.CAP_FSETID,
	unix.CAP_KILL, unix.CAP_SETGID, unix.CAP_SETUID,
}

type request struct {
	Command
	Root string
}

// Being in init makes every program that imports this package a container
// runtime, test binaries too. It also keeps us on one thread, as credentials need.
func init() {
	if len(os.Args) == 0 || os.Args[0] != initName {
		return
	}
	setup := os.NewFile(3, "setup")
	unix.CloseOnExec(3)
	var r request
	err := json.NewDecoder(setup).Decode(&r)
	if err == nil {
		err = r.become()
	}
	_, _ = fmt.Fprint(setup, err)
	os.Exit(128)
}

// become returns only if it fails.
func (r request) become() error {
	if err := r.pivot(); err != nil {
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
	if err := filterSyscalls(); err != nil {
		return fmt.Errorf("install a seccomp filter: %w", err)
	}
	return fmt.Errorf("exec %s: %w", program, syscall.Exec(program, r.Args, r.Env))
}

func (r request) pivot() error {
	// The kernel won't pivot to a mount that came from a more privileged namespace.
	if err := unix.Mount(r.Root, r.Root, "", unix.MS_BIND|unix.MS_REC, ""); err != nil {
		return err
	}
	if err := os.Chdir(r.Root); err != nil {
		return err
	}
	if err := unix.PivotRoot(".", "."); err != nil {
		return err
	}
	// After the pivot, so that a link at /proc leads nowhere outside; before the
	// host's /proc goes, since the kernel wants to see one.
	if err := unix.Mount("proc", "/proc", "proc", unix.MS_RDONLY|unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, ""); err != nil {
		return fmt.Errorf("mount /proc: %w", err)
	}
	if err := unix.Unmount(".", unix.MNT_DETACH); err != nil {
		return err
	}
	for _, name := range []string{"keys", "key-users", "kcore", "timer_list", "sched_debug", "latency_stats", "cmdline"} {
		if err := unix.Mount("/dev/null", "/proc/"+name, "", unix.MS_BIND, ""); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("hide /proc/%s: %w", name, err)
		}
	}
	return nil
}

func (r request) dropPrivileges() error {
	for c := uintptr(0); ; c++ {
		if slices.Contains(containerCapabilities, c) {
			continue
		}
		if err := unix.Prctl(unix.PR_CAPBSET_DROP, c, 0, 0, 0); errors.Is(err, unix.EINVAL) {
			break // past the kernel's last capability
		} else if err != nil {
			return err
		}
	}
	if err := errors.Join(syscall.Setresgid(r.GID, r.GID, r.GID), syscall.Setresuid(r.UID, r.UID, r.UID)); err != nil {
		return err
	}
	// With nothing inheritable, the ambient set empties too.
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
