package sandbox

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// Root is a container's root file system: an overlay mount with a writable layer over an image.
type Root struct {
	scratch string
}

// NewRoot mounts a writable layer over the folder image, which stays unchanged. It keeps the layer in scratch, which
// must be a new folder on a file system from MountMemory.
func NewRoot(image, scratch string) (*Root, error) {
	r := &Root{scratch: scratch}
	upper := filepath.Join(scratch, "upper")
	work := filepath.Join(scratch, "work")
	if err := errors.Join(MakeDir(upper), MakeDir(work), MakeDir(r.path())); err != nil {
		return nil, err
	}
	options := "userxattr"
	for option, dir := range map[string]string{"lowerdir": image, "upperdir": upper, "workdir": work} {
		// The folders are named by file descriptor, because a path may contain the commas and colons that separate options.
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

// Close unmounts the root file system and discards the writable layer.
func (r *Root) Close() error {
	return errors.Join(unix.Unmount(r.path(), unix.MNT_DETACH), os.RemoveAll(r.scratch))
}

// MakeDir creates a folder that belongs to Owner. It follows symbolic links, so no container may be able to change any
// part of the path.
func MakeDir(dir string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	uid, gid := Owner()
	return os.Chown(dir, uid, gid)
}
