// Package sandbox runs untrusted programs in Linux namespaces, without root.
//
// It works on two levels:
//
//   - A supervisor is a second copy of this program, in user, mount and PID
//     namespaces of its own. It keeps the host's files and network, and gains the
//     capabilities to mount file systems and to create networks. When it ends,
//     the kernel ends every process and mount below it.
//   - A container is a process that a supervisor starts with Start. It sees
//     nothing but what its Spec lists.
//
// Only a supervisor may call NewNetwork, NewRoot and Start.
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
	thisProgram = "/proc/self/exe"
	nobodyID    = 65534
)

// setupCapabilities are the capabilities that are needed to set up a container. They have an effect only inside the namespaces
// that we create. They are passed on as ambient capabilities, because a user other than root would otherwise lose them at exec.
var setupCapabilities = slices.Concat(containerCapabilities, []uintptr{
	unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN, unix.CAP_NET_BIND_SERVICE, unix.CAP_DAC_READ_SEARCH,
	unix.CAP_SETPCAP, unix.CAP_SETFCAP, unix.CAP_MKNOD,
})

// Supervisor returns a command that runs this program again as a supervisor, with name as os.Args[0]. An init function
// must recognise the name and call Enter.
func Supervisor(name string, args ...string) *exec.Cmd {
	return &exec.Cmd{
		Path: thisProgram,
		Args: append([]string{name}, args...),
		SysProcAttr: &syscall.SysProcAttr{
			Cloneflags:                 unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID,
			UidMappings:                identityMappings("uid_map", os.Geteuid()),
			GidMappings:                identityMappings("gid_map", os.Getegid()),
			GidMappingsEnableSetgroups: maySetGroups(),
			AmbientCaps:                setupCapabilities,
			// In a session of its own, the supervisor does not get the terminal's SIGINT on Ctrl-C. The parent still
			// needs the cluster while it cleans up.
			Setsid: true,
		},
	}
}

// Enter finishes the setup of a supervisor. It must be the first thing that a process started by Supervisor does.
func Enter() error {
	if os.Getpid() != 1 {
		return errors.New("not in a PID namespace of its own")
	}
	// Files that the user's shell left open must not be inherited by a container.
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

// MountMemory mounts a tmpfs on dir. Only the supervisor sees it, and it vanishes when the supervisor ends.
func MountMemory(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	if err := unix.Mount("tmpfs", dir, "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, "mode=0755"); err != nil {
		return fmt.Errorf("mount a tmpfs on %s: %w", dir, err)
	}
	return nil
}

// Owner returns the host user and group that every sandboxed process runs as, and that must own the files which such a
// process may write. That is the current user. For root it is "nobody", because the kernel trusts root's ID even without
// capabilities.
var Owner = sync.OnceValues(func() (uid, gid int) {
	hasNobody := func(m syscall.SysProcIDMap) bool { return m.HostID <= nobodyID && nobodyID-m.HostID < m.Size }
	uid, gid = os.Geteuid(), os.Getegid()
	mayUseUID := slices.ContainsFunc(identityMappings("uid_map", uid), hasNobody)
	mayUseGID := slices.ContainsFunc(identityMappings("gid_map", gid), hasNobody)
	if mayUseUID && mayUseGID {
		return nobodyID, nobodyID
	}
	return uid, gid
})

// identityMappings returns mappings for a new user namespace, in which each ID that this process may act as stays the
// same. For root those are all the IDs in the file, which is "uid_map" or "gid_map". Any other user has only the given
// id.
func identityMappings(file string, id int) []syscall.SysProcIDMap {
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

// maySetGroups reports whether this process is allowed to change its supplementary groups.
func maySetGroups() bool {
	text, err := os.ReadFile("/proc/self/setgroups")
	return err == nil && os.Geteuid() == 0 && strings.TrimSpace(string(text)) == "allow"
}
