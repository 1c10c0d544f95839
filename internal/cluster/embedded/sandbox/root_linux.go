package sandbox

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	securejoin "github.com/cyphar/filepath-securejoin"
	"golang.org/x/sys/unix"
)

// Root is a container's root file system: a writable layer over an image.
type Root struct {
	scratch string
}

// NewRoot lays a writable layer over the folder image, which stays unchanged.
// It keeps the layer in scratch, a new folder under one from MountMemory.
func NewRoot(image, scratch string) (*Root, error) {
	r := &Root{scratch: scratch}
	upper, work := filepath.Join(scratch, "upper"), filepath.Join(scratch, "work")
	if err := errors.Join(MakeDir(upper), MakeDir(work), MakeDir(r.path())); err != nil {
		return nil, err
	}
	options := "userxattr"
	for option, dir := range map[string]string{"lowerdir": image, "upperdir": upper, "workdir": work} {
		// By descriptor, because a path may hold the commas and colons that separate options.
		f, err := os.Open(dir)
		if err != nil {
			return nil, err
		}
		defer func() { _ = f.Close() }()
		options += fmt.Sprintf(",%s=/proc/self/fd/%d", option, f.Fd())
	}
	if err := unix.Mount("overlay", r.path(), "overlay", unix.MS_NOSUID|unix.MS_NODEV, options); err != nil {
		return nil, fmt.Errorf("mount an overlay: %w", err)
	}
	return r, nil
}

func (r *Root) path() string { return filepath.Join(r.scratch, "root") }

// Close discards the writable layer.
func (r *Root) Close() error {
	return errors.Join(unix.Unmount(r.path(), unix.MNT_DETACH), os.RemoveAll(r.scratch))
}

// MakeDir makes a folder that belongs to Owner. No part of the path may be
// under a container's control.
func MakeDir(dir string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	uid, gid := Owner()
	return os.Chown(dir, uid, gid)
}

// Mount shows a file or folder of the supervisor's inside a container.
type Mount struct {
	// Source is trusted.
	Source string
	// SubPath is not: it is resolved as if Source were the root. If it is missing, it is made.
	SubPath string
	// File makes a missing SubPath an empty file, not a folder.
	File     bool
	Target   string
	ReadOnly bool
}

// assemble mounts everything but /proc, in the calling thread's own mount namespace.
func assemble(s Spec) error {
	tree := Tree(s.Root.path())
	dev, err := s.Root.devices()
	if err != nil {
		return err
	}
	mounts := slices.Concat(dev, s.Mounts)
	depth := func(m Mount) int { return strings.Count(filepath.Clean("/"+m.Target), "/") }
	slices.SortStableFunc(mounts, func(a, b Mount) int { return depth(a) - depth(b) })

	// A mount point may have to be made inside a read-only mount, so those are sealed last.
	var seal []*os.File
	for _, m := range mounts {
		mounted, err := bind(tree, m)
		if err != nil {
			return fmt.Errorf("mount %s: %w", m.Target, err)
		}
		defer func() { _ = mounted.Close() }()
		if m.ReadOnly {
			seal = append(seal, mounted)
		}
	}
	for _, dir := range []string{"/proc", "/sys", s.Dir} {
		f, err := tree.ensure(dir, false)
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
		seal = append(seal, root)
	}
	for _, f := range seal {
		if err := unix.MountSetattr(int(f.Fd()), "", unix.AT_EMPTY_PATH, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY}); err != nil {
			return fmt.Errorf("make %s read-only: %w", f.Name(), err)
		}
	}
	return nil
}

func bind(tree Tree, m Mount) (*os.File, error) {
	var source *os.File
	var err error
	if m.SubPath == "" {
		source, err = os.OpenFile(m.Source, unix.O_PATH, 0)
	} else {
		source, err = Tree(m.Source).ensure(m.SubPath, m.File)
	}
	if err != nil {
		return nil, err
	}
	defer func() { _ = source.Close() }()
	info, err := source.Stat()
	if err != nil {
		return nil, err
	}
	target, err := tree.ensure(m.Target, !info.IsDir())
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

// devices returns the mounts of a /dev with only the harmless devices.
func (r *Root) devices() ([]Mount, error) {
	dev := filepath.Join(r.scratch, "dev")
	if err := errors.Join(MakeDir(dev), MakeDir(filepath.Join(dev, "shm"))); err != nil {
		return nil, err
	}
	for name, target := range map[string]string{"fd": "", "stdin": "/0", "stdout": "/1", "stderr": "/2"} {
		// A second process in the same Root finds them there.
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

// Tree is a folder in which a container may plant and swap symbolic links.
// They are followed as the container would follow them, never out of the folder.
type Tree string

// Open opens a file in the tree for reading, and never blocks on a pipe.
func (t Tree) Open(name string) (*os.File, error) {
	root, name, err := t.resolve(name)
	if err != nil {
		return nil, err
	}
	defer func() { _ = root.Close() }()
	return root.OpenFile(name, os.O_RDONLY|unix.O_NONBLOCK, 0)
}

// Read returns the first limit bytes of a file in the tree.
func (t Tree) Read(name string, limit int64) ([]byte, error) {
	f, err := t.Open(name)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	return io.ReadAll(io.LimitReader(f, limit))
}

// resolve rewrites links against the tree's root; os.Root then refuses any that changed meanwhile.
func (t Tree) resolve(name string) (*os.Root, string, error) {
	full, err := securejoin.SecureJoin(string(t), name)
	if err != nil {
		return nil, "", err
	}
	root, err := os.OpenRoot(string(t))
	return root, filepath.Join(".", strings.TrimPrefix(full, string(t))), err
}

// ensure returns a handle on name, which it makes for Owner if it is missing.
func (t Tree) ensure(name string, file bool) (*os.File, error) {
	root, name, err := t.resolve(name)
	if err != nil {
		return nil, err
	}
	defer func() { _ = root.Close() }()
	uid, gid := Owner()
	done := ""
	for part := range strings.SplitSeq(name, "/") {
		done = filepath.Join(done, part)
		if _, err := root.Lstat(done); err == nil {
			continue
		}
		if file && done == name {
			var f *os.File
			if f, err = root.OpenFile(done, os.O_CREATE|os.O_EXCL, 0o644); err == nil {
				err = f.Close()
			}
		} else {
			err = root.Mkdir(done, 0o755)
		}
		if err == nil {
			err = root.Lchown(done, uid, gid)
		}
		if err != nil && !errors.Is(err, fs.ErrExist) {
			return nil, err
		}
	}
	return root.OpenFile(name, unix.O_PATH, 0)
}
