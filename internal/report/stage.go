package report

import (
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"

	"github.com/lifecycle/lifecycle/internal/userfile"
)

const stagePrefix = ".lifecycle-report-"

// inStage calls write with a temporary folder inside dir. It holds a lock on dir
// meanwhile, so that two runs' reports never mix, and so that any other stage
// there is known to be a killed run's.
func inStage(dir string, write func(stage string) error) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return userfile.Cause(err)
	}
	// Windows and some network file systems lock no folder, and a report matters more.
	if lock := flock.New(dir, flock.SetFlag(os.O_RDONLY)); lock.Lock() == nil {
		defer func() { _ = lock.Close() }()
		entries, _ := os.ReadDir(dir) // writing tells what is wrong with it
		for _, entry := range entries {
			if strings.HasPrefix(entry.Name(), stagePrefix) {
				_ = os.RemoveAll(filepath.Join(dir, entry.Name()))
			}
		}
	}
	stage, err := os.MkdirTemp(dir, stagePrefix)
	if err != nil {
		return userfile.Cause(err)
	}
	return errors.Join(write(stage), os.RemoveAll(stage))
}
