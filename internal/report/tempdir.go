package report

import (
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"

	"github.com/lifecycle/lifecycle/internal/userfile"
)

const tempPrefix = ".lifecycle-report-"

// inTempDir calls write with a temporary folder inside dir. It holds a lock on dir
// meanwhile, so that two runs' reports never mix, and so that any other such folder
// there is known to be a killed run's.
func inTempDir(dir string, write func(temp string) error) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return userfile.Cause(err)
	}
	// Windows and some network file systems lock no folder, and a report matters more.
	if lock := flock.New(dir, flock.SetFlag(os.O_RDONLY)); lock.Lock() == nil {
		defer func() { _ = lock.Close() }()
		entries, _ := os.ReadDir(dir) // writing tells what is wrong with it
		for _, entry := range entries {
			if strings.HasPrefix(entry.Name(), tempPrefix) {
				_ = os.RemoveAll(filepath.Join(dir, entry.Name()))
			}
		}
	}
	temp, err := os.MkdirTemp(dir, tempPrefix)
	if err != nil {
		return userfile.Cause(err)
	}
	return errors.Join(write(temp), os.RemoveAll(temp))
}
