package report

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/lifecycle/lifecycle/internal/sys/userfile"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// These are the names in an output folder that are read back.
const (
	JSONFile      = "report.json"
	RecordingsDir = "recordings"
)

// maxReportBytes is about a thousand times the size of a large run's report.
const maxReportBytes = 256 << 20

// ownRecordingPath matches the paths that this program gives to recordings. A report may come from
// a stranger, so a recording with any other path is neither read nor removed.
var ownRecordingPath = regexp.MustCompile(`^` + RecordingsDir + `/[a-z0-9_][a-z0-9._-]*$`)

// Load reads an output folder or a JSON report. It also reads the recordings that are still beside the report.
func Load(path string) (*Report, error) { return load(path, func(*Scenario) bool { return true }) }

// LoadFindings is a faster Load for a caller that needs no recordings.
// It reads a recording only if the report is so old that the IDs of its findings must be computed from it.
func LoadFindings(path string) (*Report, error) { return load(path, (*Scenario).lacksIDs) }

// RecordingFilesIn returns the recordings that the report in an output folder names, relative to that folder.
// It returns nil if the folder has no readable report.
func RecordingFilesIn(dir string) []string {
	r, err := readFile(filepath.Join(dir, JSONFile), readJSON)
	if err != nil {
		return nil
	}
	var files []string
	for _, s := range r.Scenarios {
		if ownRecordingPath.MatchString(s.RecordingFile) {
			files = append(files, s.RecordingFile)
		}
	}
	return files
}

func load(path string, needsRecording func(*Scenario) bool) (*Report, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		path = filepath.Join(path, JSONFile)
	}
	r, err := readFile(path, readJSON)
	if err != nil {
		return nil, err
	}
	for i := range r.Scenarios {
		s := &r.Scenarios[i]
		if ownRecordingPath.MatchString(s.RecordingFile) && needsRecording(s) {
			s.Recording, err = readFile(filepath.Join(filepath.Dir(path), s.RecordingFile), record.Read)
			if err != nil && !errors.Is(err, fs.ErrNotExist) {
				return nil, err
			}
		}
	}
	r.migrate()
	return r, nil
}

// readFile parses a file with read. Its errors name the file.
func readFile[T any](path string, read func(io.Reader) (*T, error)) (*T, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, userfile.Cause(err))
	}
	defer func() { _ = file.Close() }()
	value, err := read(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return value, nil
}

func readJSON(in io.Reader) (*Report, error) {
	data, err := io.ReadAll(io.LimitReader(in, maxReportBytes+1))
	if err != nil {
		return nil, err
	}
	if len(data) > maxReportBytes {
		return nil, fmt.Errorf("it is larger than %d MiB, the limit for a report", maxReportBytes>>20)
	}
	// The ">" of Windows PowerShell writes UTF-16 with a byte order mark.
	data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, err
	}
	if err := checkVersion(data); err != nil {
		return nil, err
	}
	r := &Report{}
	if err := json.Unmarshal(data, r); err != nil {
		return nil, fmt.Errorf("the report is damaged: %w", err)
	}
	for _, s := range r.Scenarios {
		// An unknown verdict must be refused, or it would count as a pass.
		if VerdictRank(s.Verdict) < 0 {
			return nil, fmt.Errorf("the report is damaged: scenario %q has the verdict %q", s.Name, s.Verdict)
		}
	}
	return r, nil
}

// checkVersion returns an error unless data is a report of a version that this program reads.
// It decodes nothing else, because a newer report may not fit today's types.
func checkVersion(data []byte) error {
	var header struct {
		Version   int
		Scenarios json.RawMessage
	}
	if err := json.Unmarshal(data, &header); err != nil {
		return fmt.Errorf("it is not a JSON report of lifecycle: %w", err)
	}
	if header.Version > Version {
		return fmt.Errorf("it is a report of version %d, and this lifecycle reads up to version %d: upgrade lifecycle",
			header.Version, Version)
	}
	if header.Version < 1 || header.Scenarios == nil {
		return errors.New(`it is not a JSON report of lifecycle: it lacks "version" or "scenarios"`)
	}
	return nil
}
