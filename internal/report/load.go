package report

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/lifecycle/lifecycle/internal/userfile"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// Load reads an output folder or a JSON report, with those of its recordings
// that are still beside it.
func Load(name string) (*Report, error) {
	if info, err := os.Stat(name); err == nil && info.IsDir() {
		name = filepath.Join(name, jsonFile)
	}
	r, err := readFile(name, readJSON)
	if err != nil {
		return nil, err
	}
	safe := r.recordingFiles()
	for i := range r.Scenarios {
		s := &r.Scenarios[i]
		if slices.Contains(safe, s.RecordingFile) {
			s.Recording, err = readFile(filepath.Join(filepath.Dir(name), s.RecordingFile), record.Read)
			if err != nil && !errors.Is(err, fs.ErrNotExist) {
				return nil, err
			}
		}
		s.complete()
	}
	return r, nil
}

func readFile[T any](name string, read func(io.Reader) (*T, error)) (*T, error) {
	f, err := os.Open(name)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, userfile.Cause(err))
	}
	defer func() { _ = f.Close() }()
	v, err := read(f)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return v, nil
}
