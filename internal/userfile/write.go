package userfile

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
)

// Write puts the whole text in place or changes nothing. A file that exists
// keeps its mode, and a link to it stays a link.
func Write(path string, text []byte) error {
	target := path
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		target = resolved
	}
	staged := filepath.Join(filepath.Dir(target), ".lifecycle-"+rand.Text())
	err := os.WriteFile(staged, text, 0o666)
	if info, statErr := os.Stat(target); err == nil && statErr == nil {
		err = os.Chmod(staged, info.Mode())
	}
	if err == nil {
		err = os.Rename(staged, target)
	}
	if err != nil {
		_ = os.Remove(staged) // it may never have been made
		return fmt.Errorf("cannot write %s: %w", path, Cause(err))
	}
	return nil
}
