// Package cache keeps downloads and unpacked images in the user's cache folder,
// which concurrent runs share. Each entry is a folder. It is built under a
// temporary name and then renamed, so it is either complete or absent.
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

// These are the subfolders of the cache, which hold the entries.
const (
	Kubernetes = "kubernetes"
	Images     = "images"
)

var subfolders = []string{Kubernetes, Images}

const (
	// folderName is the name of our folder in the user's cache.
	folderName = "lifecycle"
	// lockSuffix follows an entry's name in the name of the file that its builder locks.
	lockSuffix = ".lock"
	// partialSuffix follows an entry's name while it is being built.
	partialSuffix = ".partial"
)

// Dir returns the cache's folder, which need not exist yet.
func Dir() (string, error) {
	parent, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("find the cache (XDG_CACHE_HOME names it): %w", err)
	}
	return filepath.Join(parent, folderName), nil
}

// WritableDir creates the cache's folder, checks that it can be written, and returns it.
// If the folder is known but cannot be written, WritableDir returns it together with the error.
func WritableDir() (string, error) {
	parent, err := os.UserCacheDir()
	if err != nil {
		return "", notWritableError(err)
	}
	dir := filepath.Join(parent, folderName)
	for _, subfolder := range subfolders {
		if err := EnsureWritable(filepath.Join(dir, subfolder)); err != nil {
			return dir, notWritableError(err)
		}
	}
	return dir, nil
}

func notWritableError(cause error) error {
	return fmt.Errorf("the cache cannot be written (%w); set XDG_CACHE_HOME to a folder that can", cause)
}

// EnsureWritable creates dir if it is missing, and returns an error if nothing can be created in it.
func EnsureWritable(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	temporary, err := os.MkdirTemp(dir, ".proof-")
	if err != nil {
		return err
	}
	return os.Remove(temporary)
}

// Ensure builds the entry at the given path, unless check returns nil for what is already there.
// Among concurrent callers, also in other processes, only one calls build and the others wait.
// build gets an empty folder, which replaces the entry if build succeeds.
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
	// Another caller may have built the entry while this one waited for the lock.
	if check(entry) == nil {
		return nil
	}
	partial := entry + partialSuffix
	defer func() { _ = os.RemoveAll(partial) }() // If this fails, RemovePartial removes it later.
	if err := errors.Join(os.RemoveAll(partial), os.RemoveAll(entry), os.Mkdir(partial, 0o755)); err != nil {
		return err
	}
	if err := build(partial); err != nil {
		return err
	}
	return os.Rename(partial, entry)
}

// RemovePartial removes the half-built entries of processes that were killed, and returns their paths.
func RemovePartial() (removed []string, err error) {
	dir, err := Dir()
	if err != nil {
		return nil, nil // Without a cache folder, nothing was ever cached.
	}
	for _, subfolder := range subfolders {
		files, _ := os.ReadDir(filepath.Join(dir, subfolder)) // It may not exist yet.
		for _, file := range files {
			partial := filepath.Join(dir, subfolder, file.Name())
			entry, isPartial := strings.CutSuffix(partial, partialSuffix)
			if !isPartial {
				continue
			}
			// A builder that is still alive holds the lock.
			lock := flock.New(entry + lockSuffix)
			if locked, _ := lock.TryLock(); locked {
				removed = append(removed, partial)
				err = errors.Join(err, os.RemoveAll(partial), lock.Close())
			}
		}
	}
	return removed, err
}
