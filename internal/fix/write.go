package fix

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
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
func Write(patches []edit.Patch) error { return write(patches, os.Rename) }

// stagedFile is a patch whose texts are on the disk, in temporary files beside the one that it changes.
type stagedFile struct {
	edit.Patch
	// oldCopy is empty for a file that is added.
	newCopy, oldCopy string
}

func write(patches []edit.Patch, rename func(from, to string) error) error {
	// Both texts of each file are on the disk before any is moved, so that going back needs no room.
	staged := make([]stagedFile, len(patches))
	defer func() {
		for _, file := range staged {
			_ = os.Remove(file.newCopy) // most were moved, or never made
			_ = os.Remove(file.oldCopy)
		}
	}()
	for i, p := range patches {
		var err error
		if staged[i], err = stage(p); err != nil {
			return fmt.Errorf("cannot write %s, so no file was changed: %w", userfile.Display(p.File), userfile.Cause(err))
		}
	}
	for _, p := range patches {
		if !unchanged(p) {
			return fmt.Errorf("%s has changed since it was read, so no file was changed", userfile.Display(p.File))
		}
	}
	for i, file := range staged {
		if err := rename(file.newCopy, file.File); err != nil {
			err = errors.Join(err, putBack(staged[:i]))
			return fmt.Errorf("cannot replace %s, so the other files were put back: %w", userfile.Display(file.File), err)
		}
	}
	return nil
}

func stage(p edit.Patch) (file stagedFile, err error) {
	file.Patch = p
	file.newCopy, err = writeBeside(p.File, p.New)
	if err == nil && p.Old != "" {
		file.oldCopy, err = writeBeside(p.File, p.Old)
	}
	return file, err
}

func putBack(replaced []stagedFile) (err error) {
	for _, file := range replaced {
		if file.oldCopy == "" {
			err = errors.Join(err, os.Remove(file.File))
		} else {
			err = errors.Join(err, os.Rename(file.oldCopy, file.File))
		}
	}
	return err
}

// writeBeside writes a text into a temporary file in the folder of another file, with that file's mode.
func writeBeside(file, text string) (string, error) {
	name := filepath.Join(filepath.Dir(file), ".lifecycle-"+rand.Text())
	err := os.WriteFile(name, []byte(text), 0o666)
	if info, absent := os.Stat(file); err == nil && absent == nil {
		err = os.Chmod(name, info.Mode())
	}
	return name, err
}

// unchanged reports whether a file still has the text that was read, and no symbolic link has taken its place.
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
