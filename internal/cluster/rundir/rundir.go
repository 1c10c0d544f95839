// Package rundir gives each run a temporary folder that is locked for as long
// as the run lives. The system drops the lock however the process ends, so an
// unlocked folder marks a dead run whose remains are safe to remove.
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

// Dir is a private folder that this process holds.
type Dir struct {
	Path string
	lock *flock.Flock
}

// New makes and locks a folder in the system's temporary folder.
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
		dir, err := claim(path, os.O_CREATE)
		if dir != nil {
			return dir, nil
		}
		if err != nil {
			_ = os.RemoveAll(path)
			return nil, fmt.Errorf("locking a temporary folder: %w", err)
		}
		// Another run took it for abandoned before it was locked, and removes it.
	}
}

// claim returns nil if another holds the folder or has removed it.
func claim(path string, flag int) (*Dir, error) {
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

// LockAbandoned claims the folders of this user's runs that have ended.
// The caller must Remove or Release each.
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
		if info, err := entry.Info(); err != nil || !ours(info) {
			continue
		}
		path := filepath.Join(os.TempDir(), entry.Name())
		if dir, _ := claim(path, 0); dir != nil {
			dirs = append(dirs, dir)
		} else {
			// This removes only an empty one, whose run died before it made the lock.
			_ = os.Remove(path)
		}
	}
	return dirs, nil
}

// Keep marks the folder as wanted by the user after the run.
func (d *Dir) Keep() error {
	return os.WriteFile(filepath.Join(d.Path, keepName), nil, 0o600)
}

// Kept reports whether Keep was called, by whichever process.
func (d *Dir) Kept() bool {
	_, err := os.Stat(filepath.Join(d.Path, keepName))
	return err == nil
}

// Release gives the folder up and leaves it in place.
func (d *Dir) Release() error {
	return d.lock.Unlock()
}

// Remove deletes the folder. The lock file goes last, so that a later run can
// finish a removal that failed or was cut short.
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
	// Once it is empty, another run may have removed it or been about to lock it.
	if err := os.Remove(d.Path); !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

// removeTree also removes the read-only folders that images and pods leave.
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
