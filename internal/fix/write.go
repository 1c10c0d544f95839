package fix

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/internal/judge/remedy/edit"
	"github.com/lifecycle/lifecycle/internal/sys/repository"
	"github.com/lifecycle/lifecycle/internal/sys/userfile"
)

// Diff returns patches as one unified diff that git apply takes at the root of their repository.
func Diff(patches []edit.Patch) string {
	var diff strings.Builder
	for _, p := range patches {
		p.File = repository.Relative(p.File)
		diff.WriteString(p.Diff(""))
	}
	return diff.String()
}

// Write changes all the files or none. It takes no context: once begun, a signal must not stop it half way.
func Write(patches []edit.Patch) (err error) { return write(patches, os.Rename) }

func write(patches []edit.Patch, rename func(from, to string) error) (err error) {
	// Both texts of each file are on the disk before any is moved, so that going back needs no room.
	fresh, old := make([]string, len(patches)), make([]string, len(patches))
	defer func() {
		for _, name := range slices.Concat(fresh, old) {
			_ = os.Remove(name) // most were moved, or never made
		}
	}()
	for i, p := range patches {
		if fresh[i], err = beside(p.File, p.New); err == nil && p.Old != "" {
			old[i], err = beside(p.File, p.Old)
		}
		if err != nil {
			return fmt.Errorf("cannot write %s, so no file was changed: %w", userfile.Display(p.File), userfile.Cause(err))
		}
	}
	for _, p := range patches {
		if !unchanged(p) {
			return fmt.Errorf("%s has changed since it was read, so no file was changed", userfile.Display(p.File))
		}
	}
	for i, p := range patches {
		if err := rename(fresh[i], p.File); err != nil {
			for n, done := range patches[:i] {
				if done.Old == "" {
					err = errors.Join(err, os.Remove(done.File))
				} else {
					err = errors.Join(err, os.Rename(old[n], done.File))
				}
			}
			return fmt.Errorf("cannot replace %s, so the other files were put back: %w", userfile.Display(p.File), err)
		}
	}
	return nil
}

// beside writes a text into a new file in another's folder, with that one's mode.
func beside(file, text string) (string, error) {
	name := filepath.Join(filepath.Dir(file), ".lifecycle-"+rand.Text())
	err := os.WriteFile(name, []byte(text), 0o666)
	if info, absent := os.Stat(file); err == nil && absent == nil {
		err = os.Chmod(name, info.Mode())
	}
	return name, err
}

// unchanged reports whether a file is what it was, and where it was.
func unchanged(p edit.Patch) bool {
	dir, err := filepath.EvalSymlinks(filepath.Dir(p.File))
	if err != nil || dir != filepath.Dir(p.File) {
		return false
	}
	info, err := os.Lstat(p.File)
	if err != nil {
		return p.Old == "" && errors.Is(err, fs.ErrNotExist)
	}
	text, err := os.ReadFile(p.File)
	return err == nil && info.Mode().IsRegular() && string(text) == p.Old
}
