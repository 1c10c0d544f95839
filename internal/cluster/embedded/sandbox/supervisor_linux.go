// Package sandbox runs untrusted programs in Linux namespaces, without root.
//
// It has two levels. A supervisor is a copy of this program in user, mount and
// PID namespaces of its own. It keeps the host's files and network, and gains
// the right to mount and to make networks. When it ends, the kernel ends every
// process and mount below it. Only a supervisor may call NewNetwork, NewRoot
// and Start, which make the second level: a process that sees nothing but what
// its Spec lists.
package sandbox

import (
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	self   = "/proc/self/exe"
	nobody = 65534
)

// capabilities count only in the namespaces that we make. They are ambient
// because a user other than root would lose them at exec.
var capabilities = slices.Concat(containerCapabilities, []uintptr{
	unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN, unix.CAP_NET_BIND_SERVICE, unix.CAP_DAC_READ_SEARCH,
	unix.CAP_SETPCAP, unix.CAP_SETFCAP, unix.CAP_MKNOD,
})

// Supervisor returns a command that runs this program again, with name as
// os.Args[0]. An init function must recognise the name and call Enter.
func Supervisor(name string, args ...string) *exec.Cmd {
	uids, gids := ownIDs("uid_map", os.Geteuid()), ownIDs("gid_map", os.Getegid())
	return &exec.Cmd{
		Path: self,
		Args: append([]string{name}, args...),
		SysProcAttr: &syscall.SysProcAttr{
			Cloneflags:                 unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID,
			UidMappings:                uids,
			GidMappings:                gids,
			GidMappingsEnableSetgroups: maySetGroups(),
			AmbientCaps:                capabilities,
			// Ctrl-C is for the parent, which still needs the cluster to wind up.
			Setsid: true,
		},
	}
}

// Enter finishes the set-up of a process that Supervisor started.
func Enter() error {
	if os.Getpid() != 1 {
		return errors.New("not in a PID namespace of its own")
	}
	// What the user's shell left open must not reach a container.
	if err := unix.CloseRange(3, math.MaxUint32, unix.CLOSE_RANGE_CLOEXEC); err != nil {
		return fmt.Errorf("close inherited files: %w", err)
	}
	if maySetGroups() {
		if err := syscall.Setgroups(nil); err != nil {
			return fmt.Errorf("drop root's groups: %w", err)
		}
	}
	unix.Umask(0o022)
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return fmt.Errorf("make mounts private: %w", err)
	}
	if err := unix.Mount("proc", "/proc", "proc", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, ""); err != nil {
		return fmt.Errorf("mount /proc: %w", err)
	}
	return nil
}

// MountMemory makes dir a file system in memory that only the supervisor sees,
// and that vanishes with it.
func MountMemory(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	if err := unix.Mount("tmpfs", dir, "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, "mode=0755"); err != nil {
		return fmt.Errorf("mount a tmpfs on %s: %w", dir, err)
	}
	return nil
}

// Owner returns the host user and group that every sandboxed process runs as,
// and that must own the files it may write. That is the current user, unless
// it is root: the kernel trusts root's ID even without capabilities.
var Owner = sync.OnceValues(func() (uid, gid int) {
	hasNobody := func(m syscall.SysProcIDMap) bool { return m.HostID <= nobody && nobody-m.HostID < m.Size }
	uid, gid = os.Geteuid(), os.Getegid()
	if slices.ContainsFunc(ownIDs("uid_map", uid), hasNobody) && slices.ContainsFunc(ownIDs("gid_map", gid), hasNobody) {
		return nobody, nobody
	}
	return uid, gid
})

// ownIDs maps each ID that this process may act as to itself.
func ownIDs(file string, id int) []syscall.SysProcIDMap {
	var all []syscall.SysProcIDMap
	if text, err := os.ReadFile("/proc/self/" + file); err == nil && os.Geteuid() == 0 {
		for line := range strings.Lines(string(text)) {
			var first, outside, size int
			if _, err := fmt.Sscan(line, &first, &outside, &size); err == nil {
				all = append(all, syscall.SysProcIDMap{ContainerID: first, HostID: first, Size: size})
			}
		}
	}
	if len(all) == 0 {
		return []syscall.SysProcIDMap{{ContainerID: id, HostID: id, Size: 1}}
	}
	return all
}

func maySetGroups() bool {
	text, err := os.ReadFile("/proc/self/setgroups")
	return err == nil && os.Geteuid() == 0 && strings.TrimSpace(string(text)) == "allow"
}
