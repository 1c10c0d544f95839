package report

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/lifecycle/lifecycle/internal/sys/userfile"
	"github.com/lifecycle/lifecycle/internal/text/terminal"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// maxReportBytes is some thousand times a large run's report.
const maxReportBytes = 256 << 20

func (r *Report) writeJSON(w io.Writer) error { return terminal.WriteJSON(w, r) }

func readJSON(in io.Reader) (*Report, error) {
	data, err := io.ReadAll(io.LimitReader(in, maxReportBytes+1))
	if err != nil {
		return nil, err
	}
	if len(data) > maxReportBytes {
		return nil, fmt.Errorf("it is larger than %d MiB, the limit for a report", maxReportBytes>>20)
	}
	// Windows PowerShell's ">" writes UTF-16.
	if data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data); err != nil {
		return nil, err
	}
	// The version is read alone, since a newer format may not fit our types.
	var head struct {
		Version   int
		Scenarios json.RawMessage
	}
	if err := json.Unmarshal(data, &head); err != nil {
		return nil, fmt.Errorf("it is not a JSON report of lifecycle: %w", err)
	}
	if head.Version > Version {
		return nil, fmt.Errorf("it is a report of version %d, and this lifecycle reads up to version %d: upgrade lifecycle", head.Version, Version)
	}
	if head.Version < 1 || head.Scenarios == nil {
		return nil, errors.New(`it is not a JSON report of lifecycle: it lacks "version" or "scenarios"`)
	}
	r := &Report{}
	if err := json.Unmarshal(data, r); err != nil {
		return nil, fmt.Errorf("the report is damaged: %w", err)
	}
	for i := range r.Scenarios {
		// An unknown verdict would count as no failure.
		if s := &r.Scenarios[i]; gravity(s.Verdict) < 0 {
			return nil, fmt.Errorf("the report is damaged: scenario %q has the verdict %q", s.Name, s.Verdict)
		}
	}
	return r, nil
}

// Load reads an output folder or a JSON report, with those of its recordings
// that are still beside it.
func Load(name string) (*Report, error) { return load(name, func(*Scenario) bool { return true }) }

// LoadFindings is Load for a reader who needs no recordings. It reads only those that the findings' identities come from.
func LoadFindings(name string) (*Report, error) { return load(name, (*Scenario).lacksIdentities) }

func load(name string, needsRecording func(*Scenario) bool) (*Report, error) {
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
		if slices.Contains(safe, s.RecordingFile) && needsRecording(s) {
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
