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

// Diff returns patches as one unified diff that git apply accepts at the root of their repository.
func Diff(patches []edit.Patch) string {
	var diff strings.Builder
	for _, p := range patches {
		p.File = repository.Relative(p.File)
		diff.WriteString(p.Diff())
	}
	return diff.String()
}

// Write changes all the files or none. It cannot be cancelled, and its caller must keep signals from ending the process.
// The patches name their files without symbolic links.
func Write(patches []edit.Patch) error { return write(patches, os.Rename) }

// stagedFile is a patch whose old and new texts have been written to temporary files, in the
// folder of the file that it changes.
type stagedFile struct {
	edit.Patch
	newPath string
	// backupPath is "" if the file did not exist.
	backupPath string
}

func write(patches []edit.Patch, rename func(from, to string) error) error {
	// Both texts of each file are written before any file is replaced, so that rolling back needs no free disk space.
	staged := make([]stagedFile, len(patches))
	defer func() {
		for _, file := range staged {
			_ = os.Remove(file.newPath) // most were renamed, or never made
			_ = os.Remove(file.backupPath)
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
		err := rename(file.newPath, file.File)
		if err == nil {
			continue
		}
		if notRestored := rollBack(staged[:i], rename); notRestored != nil {
			return fmt.Errorf("cannot replace %s: %w; %w", userfile.Display(file.File), err, notRestored)
		}
		return fmt.Errorf("cannot replace %s, so the other files were put back: %w", userfile.Display(file.File), err)
	}
	return nil
}

func stage(p edit.Patch) (file stagedFile, err error) {
	file.Patch = p
	info, err := os.Stat(p.File)
	if err != nil { // the patch adds the file
		file.newPath, err = writeTemporary(p.File, p.New, 0o666)
		return file, err
	}
	if file.newPath, err = writeTemporary(p.File, p.New, info.Mode()); err != nil {
		return file, err
	}
	if file.backupPath, err = writeTemporary(p.File, p.Old, info.Mode()); err != nil {
		return file, err
	}
	// The umask may have taken bits from the mode.
	return file, errors.Join(os.Chmod(file.newPath, info.Mode()), os.Chmod(file.backupPath, info.Mode()))
}

// rollBack restores the files that were already replaced. If one cannot be restored, its backup stays,
// and the error gives the backup's path.
func rollBack(replaced []stagedFile, rename func(from, to string) error) (err error) {
	for i, file := range replaced {
		if file.backupPath == "" {
			err = errors.Join(err, os.Remove(file.File))
		} else if rename(file.backupPath, file.File) != nil {
			const format = "%s could not be put back, and its old text is in %s"
			err = errors.Join(err, fmt.Errorf(format, userfile.Display(file.File), userfile.Display(file.backupPath)))
			replaced[i].backupPath = "" // so that it is not removed
		}
	}
	return err
}

// writeTemporary writes a text into a new file in the folder of another file, and returns its path.
func writeTemporary(neighbour, text string, mode fs.FileMode) (string, error) {
	path := filepath.Join(filepath.Dir(neighbour), ".lifecycle-"+rand.Text())
	return path, os.WriteFile(path, []byte(text), mode)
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
	if !info.Mode().IsRegular() {
		return false
	}
	text, err := os.ReadFile(p.File)
	return err == nil && string(text) == p.Old
}
