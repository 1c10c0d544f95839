package format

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
	"strconv"
	"strings"

	"github.com/gofrs/flock"

	"github.com/lifecycle/lifecycle/internal/report"
	"github.com/lifecycle/lifecycle/internal/sys/ordered"
	"github.com/lifecycle/lifecycle/internal/sys/userfile"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// tempPrefix starts the name of the temporary folder in which the files of an output folder are written first.
const tempPrefix = ".lifecycle-report-"

// PrepareDir creates an output folder and checks that it is writable, so that a run fails at its start and not at its end.
func PrepareDir(dir string) error {
	err := withTempDir(dir, func(temp string) error {
		return userfile.Cause(os.WriteFile(filepath.Join(temp, "write-test"), []byte{0}, 0o600))
	})
	return outputError(dir, err)
}

// WriteDir writes a report in each format to a folder, with the recording of each scenario. It sets each RecordingFile in r.
//
// No file is moved into place until all are written, so a full disk leaves the folder as it was.
// The recordings of a report that was there before are removed, and other files are left alone.
func WriteDir(dir string, r *report.Report) error {
	err := withTempDir(dir, func(temp string) error {
		nameRecordings(r)
		return replaceFiles(dir, temp, outputFiles(r))
	})
	return outputError(dir, err)
}

func outputError(dir string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot write the output folder %s: %w", dir, err)
}

// outputFile is a file of the output folder.
type outputFile struct {
	// name is relative to the folder, with forward slashes.
	name  string
	write func(io.Writer) error
}

// outputFiles lists the files of an output folder. The JSON report comes last, so a folder that has it is complete.
func outputFiles(r *report.Report) []outputFile {
	var files []outputFile
	for _, s := range r.Scenarios {
		if s.RecordingFile != "" {
			files = append(files, outputFile{s.RecordingFile, func(w io.Writer) error { return record.Write(w, s.Recording) }})
		}
	}
	for _, f := range formats {
		if f.file != "" && f.file != report.JSONFile {
			files = append(files, outputFile{f.file, func(w io.Writer) error { return f.write(w, r) }})
		}
	}
	return append(files, outputFile{report.JSONFile, func(w io.Writer) error { return writeJSON(w, r) }})
}

// nameRecordings sets the RecordingFile of each scenario that has a recording, and clears it in the others.
func nameRecordings(r *report.Report) {
	taken := map[string]bool{}
	severalPlatforms := r.Grid() != nil
	for i := range r.Scenarios {
		s := &r.Scenarios[i]
		s.RecordingFile = ""
		if s.Recording == nil {
			continue
		}
		name := s.Name
		if severalPlatforms {
			name = strings.TrimSpace(strings.Join([]string{s.Name, s.Cluster, s.Kubernetes, s.Helm, s.Installer}, " "))
		}
		s.RecordingFile = path.Join(report.RecordingsDir, uniqueFileName(name, taken)+".json")
	}
}

var (
	unsafeInFileName  = regexp.MustCompile(`[^a-z0-9._]+`)
	windowsDeviceName = regexp.MustCompile(`^(con|prn|aux|nul|com\d|lpt\d)(\.|$)`)
)

// uniqueFileName turns a name into a file name that is not in taken, and adds it there.
// The result is valid on every operating system, and unique on file systems that ignore case.
func uniqueFileName(name string, taken map[string]bool) string {
	const maxLength = 120
	base := unsafeInFileName.ReplaceAllString(strings.ToLower(name), "-")
	base = strings.Trim(base[:min(len(base), maxLength)], "-.")
	if base == "" || windowsDeviceName.MatchString(base) {
		base = strings.TrimSuffix("scenario-"+base, "-")
	}
	unique := base
	for n := 2; taken[unique]; n++ {
		unique = fmt.Sprintf("%s-%d", base, n)
	}
	taken[unique] = true
	return unique
}

// replaceFiles writes the files in temp, moves them to dir, and removes the recordings that only the replaced report named.
func replaceFiles(dir, temp string, files []outputFile) error {
	tempPath := func(i int) string { return filepath.Join(temp, strconv.Itoa(i)) }
	var names []string
	for i, file := range files {
		if info, err := os.Stat(filepath.Join(dir, file.name)); err == nil && info.IsDir() {
			return fmt.Errorf("%s is a folder", file.name)
		}
		if err := writeFile(tempPath(i), file.write); err != nil {
			return fmt.Errorf("%s: %w", file.name, userfile.Cause(err))
		}
		names = append(names, file.name)
	}
	staleRecordings := ordered.Without(report.RecordingFilesIn(dir), names)
	if err := os.MkdirAll(filepath.Join(dir, report.RecordingsDir), 0o777); err != nil {
		return fmt.Errorf("%s: %w", report.RecordingsDir, userfile.Cause(err))
	}
	for i, file := range files {
		if err := os.Rename(tempPath(i), filepath.Join(dir, file.name)); err != nil {
			return fmt.Errorf("%s: %w", file.name, userfile.Cause(err))
		}
	}
	for _, name := range staleRecordings {
		if err := os.Remove(filepath.Join(dir, name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

func writeFile(name string, write func(io.Writer) error) error {
	file, err := os.Create(name)
	if err != nil {
		return err
	}
	buffer := bufio.NewWriter(file)
	writeErr := write(buffer)
	flushErr := buffer.Flush()
	return cmp.Or(writeErr, flushErr, file.Close())
}

// withTempDir creates dir, and calls write with a temporary folder inside it.
// It locks dir meanwhile, so that the files of two runs never mix.
func withTempDir(dir string, write func(temp string) error) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return userfile.Cause(err)
	}
	// Windows and some network file systems cannot lock a folder. The report is then written without the lock.
	lock := flock.New(dir, flock.SetFlag(os.O_RDONLY))
	if lock.Lock() == nil {
		defer func() { _ = lock.Close() }()
		removeAbandonedTempDirs(dir)
	}
	temp, err := os.MkdirTemp(dir, tempPrefix)
	if err != nil {
		return userfile.Cause(err)
	}
	writeErr := write(temp)
	return errors.Join(writeErr, os.RemoveAll(temp))
}

// removeAbandonedTempDirs removes the temporary folders of killed runs.
// The caller must hold the lock on dir, which proves that no living run uses them.
func removeAbandonedTempDirs(dir string) {
	entries, _ := os.ReadDir(dir) // If dir is unusable, the write that follows reports why.
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), tempPrefix) {
			_ = os.RemoveAll(filepath.Join(dir, entry.Name()))
		}
	}
}
