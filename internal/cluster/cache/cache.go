// Package cache keeps downloads and unpacked images in the user's cache folder,
// which concurrent runs share. An entry is a folder that is whole or absent.
package cache

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

// The parts of the cache, by their folders' names.
const (
	Kubernetes = "kubernetes"
	Images     = "images"
)

const (
	lockSuffix    = ".lock"
	partialSuffix = ".partial"
)

// Dir returns the cache's folder, which need not exist yet.
func Dir() (string, error) {
	dir, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("find the cache (XDG_CACHE_HOME names it): %w", err)
	}
	return filepath.Join(dir, "lifecycle"), nil
}

// WritableDir is Dir for one who means to add to the cache. With an error, the folder is still returned if it has a name.
func WritableDir() (string, error) {
	const remedy = "the cache cannot be written (%w); set XDG_CACHE_HOME to a folder that can"
	dir, err := Dir()
	if err != nil {
		return "", fmt.Errorf(remedy, errors.Unwrap(err))
	}
	for _, part := range []string{Kubernetes, Images} {
		if err := EnsureWritable(filepath.Join(dir, part)); err != nil {
			return dir, fmt.Errorf(remedy, err)
		}
	}
	return dir, nil
}

// EnsureWritable makes a folder if need be, and says why nothing can be put into it.
func EnsureWritable(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	proof, err := os.MkdirTemp(dir, ".proof-")
	if err != nil {
		return err
	}
	return os.Remove(proof)
}

// Ensure makes an entry unless check accepts what is there. Of concurrent callers
// one builds it, in an empty folder that then takes the entry's place.
func Ensure(ctx context.Context, entry string, check, build func(dir string) error) error {
	if check(entry) == nil {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(entry), 0o700); err != nil {
		return fmt.Errorf("make the cache (XDG_CACHE_HOME moves it): %w", err)
	}
	lock := flock.New(entry + lockSuffix)
	if _, err := lock.TryLockContext(ctx, 50*time.Millisecond); err != nil {
		return fmt.Errorf("lock %s: %w", lock.Path(), err)
	}
	defer func() { _ = lock.Close() }()
	if check(entry) == nil {
		return nil
	}
	partial := entry + partialSuffix
	defer func() { _ = os.RemoveAll(partial) }() // or else RemovePartial does
	if err := errors.Join(os.RemoveAll(partial), os.RemoveAll(entry), os.Mkdir(partial, 0o755)); err != nil {
		return err
	}
	if err := build(partial); err != nil {
		return err
	}
	return os.Rename(partial, entry)
}

// RemovePartial removes what a Ensure left whose process was killed, and returns the paths.
func RemovePartial() (removed []string, err error) {
	dir, err := Dir()
	if err != nil {
		return nil, nil // nothing was ever cached
	}
	for _, part := range []string{Kubernetes, Images} {
		entries, _ := os.ReadDir(filepath.Join(dir, part)) // likewise
		for _, entry := range entries {
			partial := filepath.Join(dir, part, entry.Name())
			name, isPartial := strings.CutSuffix(partial, partialSuffix)
			if !isPartial {
				continue
			}
			lock := flock.New(name + lockSuffix)
			if free, _ := lock.TryLock(); free {
				removed = append(removed, partial)
				err = errors.Join(err, os.RemoveAll(partial), lock.Close())
			}
		}
	}
	return removed, err
}
