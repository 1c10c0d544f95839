package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// Mount makes a file or folder of the supervisor visible inside a container.
type Mount struct {
	// Source is a path in the supervisor's file system. It must be trusted, since it is opened as it is.
	Source string
	// SubPath selects a path below Source, and may be untrusted: it is resolved as if Source were the root directory.
	// If it is missing, it is created.
	SubPath string
	// File makes a missing SubPath be created as an empty file instead of a folder.
	File bool
	// Target is the path inside the container.
	Target   string
	ReadOnly bool
}

// mountAll makes all of a container's mounts except /proc, which the container mounts itself. The calling thread must be
// in a mount namespace of its own.
func mountAll(s Spec) error {
	tree := Tree(s.Root.path())
	dev, err := s.Root.deviceMounts()
	if err != nil {
		return err
	}
	mounts := slices.Concat(dev, s.Mounts)
	// A mount must come before the mounts that lie inside it.
	depth := func(m Mount) int { return strings.Count(filepath.Clean("/"+m.Target), "/") }
	slices.SortStableFunc(mounts, func(a, b Mount) int { return depth(a) - depth(b) })

	// A mount point may have to be made inside a read-only mount, so mounts become read-only at the end.
	var readOnly []*os.File
	for _, m := range mounts {
		mounted, err := bindMount(tree, m)
		if err != nil {
			return fmt.Errorf("mount %s: %w", m.Target, err)
		}
		defer func() { _ = mounted.Close() }()
		if m.ReadOnly {
			readOnly = append(readOnly, mounted)
		}
	}
	for _, dir := range []string{"/proc", "/sys", s.Dir} {
		f, err := tree.openOrCreate(dir, false)
		if err != nil {
			return fmt.Errorf("make %s: %w", dir, err)
		}
		_ = f.Close()
	}
	if s.ReadOnly {
		root, err := os.Open(s.Root.path())
		if err != nil {
			return err
		}
		defer func() { _ = root.Close() }()
		readOnly = append(readOnly, root)
	}
	for _, f := range readOnly {
		attributes := &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY}
		if err := unix.MountSetattr(int(f.Fd()), "", unix.AT_EMPTY_PATH, attributes); err != nil {
			return fmt.Errorf("make %s read-only: %w", f.Name(), err)
		}
	}
	return nil
}

// bindMount mounts m's source on its target in tree, and returns the new mount. It works on file descriptors, so that a
// container cannot redirect it by replacing a path with a symbolic link.
func bindMount(tree Tree, m Mount) (*os.File, error) {
	var source *os.File
	var err error
	if m.SubPath == "" {
		source, err = os.OpenFile(m.Source, unix.O_PATH, 0)
	} else {
		source, err = Tree(m.Source).openOrCreate(m.SubPath, m.File)
	}
	if err != nil {
		return nil, err
	}
	defer func() { _ = source.Close() }()
	info, err := source.Stat()
	if err != nil {
		return nil, err
	}
	target, err := tree.openOrCreate(m.Target, !info.IsDir())
	if err != nil {
		return nil, err
	}
	defer func() { _ = target.Close() }()
	fd, err := unix.OpenTree(int(source.Fd()), "", unix.AT_EMPTY_PATH|unix.AT_RECURSIVE|unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC)
	if err != nil {
		return nil, err
	}
	mounted := os.NewFile(uintptr(fd), m.Target)
	if err := unix.MoveMount(fd, "", int(target.Fd()), "", unix.MOVE_MOUNT_F_EMPTY_PATH|unix.MOVE_MOUNT_T_EMPTY_PATH); err != nil {
		_ = mounted.Close()
		return nil, err
	}
	return mounted, nil
}

// deviceMounts prepares a /dev that has only harmless devices, and returns its mounts.
func (r *Root) deviceMounts() ([]Mount, error) {
	dev := filepath.Join(r.scratch, "dev")
	if err := errors.Join(MakeDir(dev), MakeDir(filepath.Join(dev, "shm"))); err != nil {
		return nil, err
	}
	for name, target := range map[string]string{"fd": "", "stdin": "/0", "stdout": "/1", "stderr": "/2"} {
		// The links exist already if this is a second process in the same Root, such as an exec probe.
		if err := os.Symlink("/proc/self/fd"+target, filepath.Join(dev, name)); err != nil && !errors.Is(err, fs.ErrExist) {
			return nil, err
		}
	}
	mounts := []Mount{{Source: dev, Target: "/dev"}}
	for _, name := range []string{"null", "zero", "full", "random", "urandom"} {
		mounts = append(mounts, Mount{Source: "/dev/" + name, Target: "/dev/" + name})
	}
	return mounts, nil
}
