package report

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/gofrs/flock"

	"github.com/lifecycle/lifecycle/internal/sys/ordered"
	"github.com/lifecycle/lifecycle/internal/sys/userfile"
	"github.com/lifecycle/lifecycle/pkg/record"
)

const (
	jsonFile      = "report.json"
	recordingsDir = "recordings"
)

// PrepareDir makes an output folder and proves that it can be written, so that
// a run does not find out at its end.
func PrepareDir(dir string) error {
	return outputError(dir, inTempDir(dir, func(temp string) error {
		return userfile.Cause(os.WriteFile(filepath.Join(temp, "proof"), []byte{0}, 0o600))
	}))
}

// WriteDir writes the report in each format, and each scenario's recording, to
// a folder. All is written before anything is put in place, so a full disk
// leaves the folder as it was. The recordings of a report that it replaces are
// removed; other files are left alone.
func (r *Report) WriteDir(dir string) error {
	return outputError(dir, inTempDir(dir, func(temp string) error { return r.install(dir, temp, r.files()) }))
}

// outFile is a file of the output folder, by its slash-separated name.
type outFile struct {
	name  string
	write func(io.Writer) error
}

// files names the recordings, and lists report.json last: once that is there, all is.
func (r *Report) files() []outFile {
	var files []outFile
	taken := map[string]bool{}
	matrix := r.grid() != nil
	for i := range r.Scenarios {
		s := &r.Scenarios[i]
		s.RecordingFile = ""
		if s.Recording == nil {
			continue
		}
		name := s.Name
		if matrix {
			name = strings.TrimSpace(strings.Join([]string{s.Name, s.Cluster, s.Kubernetes, s.Helm, s.Installer}, " "))
		}
		s.RecordingFile = path.Join(recordingsDir, uniqueName(name, taken)+".json")
		files = append(files, outFile{s.RecordingFile, func(w io.Writer) error { return record.Write(w, s.Recording) }})
	}
	for _, f := range formats {
		if f.file != "" && f.file != jsonFile {
			files = append(files, outFile{f.file, func(w io.Writer) error { return f.write(r, w) }})
		}
	}
	return append(files, outFile{jsonFile, r.writeJSON})
}

func (r *Report) install(dir, temp string, files []outFile) error {
	for i, f := range files {
		if info, err := os.Stat(filepath.Join(dir, f.name)); err == nil && info.IsDir() {
			return fmt.Errorf("%s is a folder", f.name)
		}
		if err := writeFile(filepath.Join(temp, fmt.Sprint(i)), f.write); err != nil {
			return fmt.Errorf("%s: %w", f.name, userfile.Cause(err))
		}
	}
	stale := ordered.Without(recordingsIn(dir), r.recordingFiles())
	if err := os.MkdirAll(filepath.Join(dir, recordingsDir), 0o777); err != nil {
		return fmt.Errorf("%s: %w", recordingsDir, userfile.Cause(err))
	}
	for i, f := range files {
		if err := os.Rename(filepath.Join(temp, fmt.Sprint(i)), filepath.Join(dir, f.name)); err != nil {
			return fmt.Errorf("%s: %w", f.name, userfile.Cause(err))
		}
	}
	for _, name := range stale {
		if err := os.Remove(filepath.Join(dir, name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

func writeFile(name string, write func(io.Writer) error) error {
	f, err := os.Create(name)
	if err != nil {
		return err
	}
	buffer := bufio.NewWriter(f)
	return cmp.Or(write(buffer), buffer.Flush(), f.Close())
}

func outputError(dir string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot write the output folder %s: %w", dir, err)
}

var (
	unsafeInName = regexp.MustCompile(`[^a-z0-9._]+`)
	deviceName   = regexp.MustCompile(`^(con|prn|aux|nul|com\d|lpt\d)(\.|$)`)
)

// uniqueName returns a file name that is safe and distinct on every system,
// those that ignore case included.
func uniqueName(name string, taken map[string]bool) string {
	base := unsafeInName.ReplaceAllString(strings.ToLower(name), "-")
	base = strings.Trim(base[:min(len(base), 120)], "-.")
	if base == "" || deviceName.MatchString(base) {
		base = strings.TrimSuffix("scenario-"+base, "-")
	}
	name = base
	for n := 2; taken[name]; n++ {
		name = fmt.Sprintf("%s-%d", base, n)
	}
	taken[name] = true
	return name
}

// recordingFiles returns only names that files could have given, since a report
// from elsewhere must not lead to any other file.
func (r *Report) recordingFiles() []string {
	var names []string
	for i := range r.Scenarios {
		if name := r.Scenarios[i].RecordingFile; recordingName.MatchString(name) {
			names = append(names, name)
		}
	}
	return names
}

var recordingName = regexp.MustCompile(`^` + recordingsDir + `/[a-z0-9_][a-z0-9._-]*$`)

// recordingsIn returns the recordings that the report in a folder names, if there is one.
func recordingsIn(dir string) []string {
	earlier, err := readFile(filepath.Join(dir, jsonFile), readJSON)
	if err != nil {
		return nil
	}
	return earlier.recordingFiles()
}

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
