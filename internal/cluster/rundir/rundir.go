// Package rundir gives each run a temporary folder that stays locked while the
// run is alive. The operating system drops the lock however the process ends,
// so an unlocked folder belongs to a run that has ended, and is safe to remove.
package rundir

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"

	"github.com/gofrs/flock"
)

const (
	prefix   = "lifecycle-run-"
	lockName = ".lock"
	keepName = ".keep"
)

var folderName = regexp.MustCompile(`^` + prefix + `\d+$`)

// Dir is a private temporary folder that this process has locked.
type Dir struct {
	Path string
	lock *flock.Flock
}

// New creates and locks a folder in the system's temporary folder.
func New() (*Dir, error) {
	parent, err := filepath.Abs(os.TempDir())
	if err != nil {
		return nil, err
	}
	for {
		path, err := os.MkdirTemp(parent, prefix)
		if err != nil {
			return nil, fmt.Errorf("making a temporary folder: %w", err)
		}
		dir, err := tryLock(path, os.O_CREATE)
		if dir != nil {
			return dir, nil
		}
		if err != nil {
			_ = os.RemoveAll(path)
			return nil, fmt.Errorf("locking a temporary folder: %w", err)
		}
		// Another run found the folder before it was locked, considered it abandoned, and is removing it. Try again.
	}
}

// tryLock locks a folder. It returns nil and no error if another run has locked or removed the folder. The flag is
// os.O_CREATE to create the lock file, or 0 if that must exist.
func tryLock(path string, flag int) (*Dir, error) {
	lock := flock.New(filepath.Join(path, lockName), flock.SetFlag(flag|os.O_RDWR))
	locked, err := lock.TryLock()
	if locked {
		if _, err = os.Stat(lock.Path()); err == nil {
			return &Dir{Path: path, lock: lock}, nil
		}
		_ = lock.Unlock()
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return nil, err
}

// LockAbandoned locks and returns the folders of this user's runs that have ended. The caller must call Remove or
// Release on each.
func LockAbandoned() ([]*Dir, error) {
	entries, err := os.ReadDir(os.TempDir())
	if err != nil {
		return nil, err
	}
	var dirs []*Dir
	for _, entry := range entries {
		if !entry.IsDir() || !folderName.MatchString(entry.Name()) {
			continue
		}
		if info, err := entry.Info(); err != nil || !isOwnedByUser(info) {
			continue
		}
		path := filepath.Join(os.TempDir(), entry.Name())
		if dir, _ := tryLock(path, 0); dir != nil {
			dirs = append(dirs, dir)
		} else {
			// This succeeds only for an empty folder, whose run died before it created the lock file.
			_ = os.Remove(path)
		}
	}
	return dirs, nil
}

// Keep writes a marker file that stops later runs from removing the folder. Only "lifecycle clean" then removes it.
func (d *Dir) Keep() error {
	return os.WriteFile(filepath.Join(d.Path, keepName), nil, 0o600)
}

// Kept reports whether any process has called Keep for this folder.
func (d *Dir) Kept() bool {
	_, err := os.Stat(filepath.Join(d.Path, keepName))
	return err == nil
}

// Release unlocks the folder and leaves it in place.
func (d *Dir) Release() error {
	return d.lock.Unlock()
}

// Remove deletes and unlocks the folder. It deletes the lock file last, so that a later run can finish a removal that
// failed or was interrupted.
func (d *Dir) Remove() error {
	defer func() { _ = d.Release() }()
	entries, err := os.ReadDir(d.Path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		if entry.Name() != lockName {
			err = errors.Join(err, removeTree(filepath.Join(d.Path, entry.Name())))
		}
	}
	if err != nil {
		return err
	}
	if os.Remove(d.lock.Path()) != nil {
		// Windows does not remove an open file.
		if err := errors.Join(d.Release(), os.Remove(d.lock.Path())); err != nil {
			return err
		}
	}
	// Once the folder is empty, another run may remove it, or create a lock file in it. Neither is an error.
	if err := os.Remove(d.Path); !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

// removeTree is like os.RemoveAll, and also removes the read-only folders that images and pods leave.
func removeTree(root string) error {
	if os.RemoveAll(root) == nil {
		return nil
	}
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	return os.RemoveAll(root)
}
