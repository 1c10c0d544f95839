package format

import (
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/lifecycle/lifecycle/internal/report"
)

// contents maps all that is under dir to its text.
func contents(t *testing.T, dir string) map[string]string {
	t.Helper()
	found := map[string]string{}
	must(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			found[name] = ""
			return err
		}
		data, err := os.ReadFile(filepath.Join(dir, name))
		found[name] = string(data)
		return err
	}))
	return found
}

func TestFolderRoundTrip(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new", "out")
	must(t, PrepareDir(dir))
	must(t, WriteDir(dir, everything()))
	written := contents(t, dir)
	equal(t, []string{
		".", "recordings", "recordings/backup.json", "recordings/shop.json",
		"report.html", "report.json", "report.md", "report.sarif", "report.xml",
	}, slices.Sorted(maps.Keys(written)))

	loaded, err := report.Load(dir)
	must(t, err)
	again := t.TempDir()
	must(t, WriteDir(again, loaded))
	equal(t, written, contents(t, again))

	must(t, os.RemoveAll(filepath.Join(dir, "recordings")))
	loaded, err = report.Load(filepath.Join(dir, "report.json"))
	must(t, err)
	equal(t, nil, loaded.Scenarios[0].Recording)
	must(t, WriteDir(dir, loaded))
	if strings.Contains(contents(t, dir)["report.json"], `"recording"`) {
		t.Error("the report names a recording that is not there")
	}
}

func TestWriteDirReplacesOnlyItsOwnFiles(t *testing.T) {
	dir := t.TempDir()
	must(t, WriteDir(dir, everything()))
	must(t, os.WriteFile(filepath.Join(dir, "recordings", "mine.json"), nil, 0o666))
	must(t, WriteDir(dir, matrix()))
	equal(t, []string{
		".", "mine.json", "shop-kind-1.34.3-3.19.0.json", "shop-kind-1.34.3-4.2.0.json",
		"shop-kind-1.9.4-3.19.0.json", "shop-kind-1.9.4-4.2.0.json",
	}, slices.Sorted(maps.Keys(contents(t, filepath.Join(dir, "recordings")))))
}

func TestAFailedWriteChangesNothing(t *testing.T) {
	dir := t.TempDir()
	must(t, WriteDir(dir, everything()))
	before := contents(t, dir)
	r := matrix()
	nameRecordings(r)
	files := outputFiles(r)
	files[len(files)-1].write = func(w io.Writer) error {
		_, _ = w.Write(make([]byte, 1<<16))
		return &fs.PathError{Op: "write", Path: "temp", Err: syscall.ENOSPC}
	}
	err := withTempDir(dir, func(temp string) error { return replaceFiles(dir, temp, files) })
	wantError(t, err, "report.json: "+syscall.ENOSPC.Error())
	equal(t, before, contents(t, dir))

	must(t, os.Remove(filepath.Join(dir, "report.md")))
	must(t, os.Mkdir(filepath.Join(dir, "report.md"), 0o777))
	before = contents(t, dir)
	wantError(t, WriteDir(dir, r), dir, "report.md is a folder")
	equal(t, before, contents(t, dir))
}

func TestTwoRunsInOneFolderDoNotMix(t *testing.T) {
	alone := map[string]map[string]string{}
	reports := []func() *report.Report{everything, matrix}
	for _, build := range reports {
		dir := t.TempDir()
		must(t, WriteDir(dir, build()))
		written := contents(t, dir)
		alone[written[report.JSONFile]] = written
	}
	dir := t.TempDir()
	must(t, os.MkdirAll(filepath.Join(dir, tempPrefix+"of-a-killed-run", "0"), 0o777))
	for range 20 {
		var runs errgroup.Group
		for _, build := range reports {
			runs.Go(func() error { return WriteDir(dir, build()) })
		}
		must(t, runs.Wait())
		written := contents(t, dir)
		equal(t, alone[written[report.JSONFile]], written)
	}
}

func TestUnwritableFolder(t *testing.T) {
	file := filepath.Join(t.TempDir(), "file")
	must(t, os.WriteFile(file, nil, 0o666))
	wantError(t, PrepareDir(file), "cannot write the output folder "+file)
	wantError(t, WriteDir(filepath.Join(file, "out"), report.New()), "cannot write the output folder "+file)
}

func TestRecordingNames(t *testing.T) {
	taken := map[string]bool{}
	for _, c := range [][2]string{
		{"shop/bug", "shop-bug"}, {"Shop/Bug", "shop-bug-2"}, {"shop-bug-2", "shop-bug-2-2"}, {"../../etc/passwd", "etc-passwd"},
		{"", "scenario"}, {"日本", "scenario-2"}, {"NUL", "scenario-nul"}, {strings.Repeat("a", 300), strings.Repeat("a", 120)},
	} {
		equal(t, c[1], uniqueFileName(c[0], taken))
	}
}

func TestAReportCannotLeadOutOfItsFolder(t *testing.T) {
	parent := t.TempDir()
	dir, outside := filepath.Join(parent, "out"), filepath.Join(parent, "other.json")
	must(t, os.Mkdir(dir, 0o777))
	must(t, os.WriteFile(outside, []byte("not a recording"), 0o666))
	must(t, os.WriteFile(filepath.Join(dir, "report.json"),
		[]byte(`{"version": 1, "scenarios": [{"verdict": "pass", "recording": "recordings/../../other.json"}]}`), 0o666))
	r, err := report.Load(dir)
	must(t, err)
	must(t, WriteDir(dir, r))
	_, err = os.Stat(outside)
	must(t, err)
}

func TestLoadNamesTheBadFile(t *testing.T) {
	dir := t.TempDir()
	_, err := report.Load(dir)
	wantError(t, err, filepath.Join(dir, "report.json"))
	must(t, WriteDir(dir, report.New(shop())))
	recording := filepath.Join(dir, "recordings", "shop.json")
	must(t, os.WriteFile(recording, []byte("{"), 0o666))
	_, err = report.Load(dir)
	wantError(t, err, recording, "not a recording")
}
